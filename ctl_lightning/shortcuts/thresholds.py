"""Every number that a verdict or an action turns on."""

# A tie is a feature's correlation with the classes that it goes with. The best sentiment words in reviews
# reach about 0.3.
MATERIAL_TIE, NOTABLE_TIE, STRONG_TIE, DOMINANT_TIE = 0.08, 0.18, 0.3, 0.35

# The share of all texts that hold a widespread feature. A keyword of one class among many is rarer.
WIDESPREAD = 0.1
# Shares of a feature's uses.
MOST_USES, NEARLY_ALL_USES = 0.8, 0.9
# Standard errors by which a measurement must clear chance.
SURE = 3
# In shorter texts every word is near an edge, and one word may well settle the label.
LONG_TEXT = 20
STOCK_PHRASE_WORDS = 4

# Distances between texts of one label with and without a feature.
INDEPENDENT, LOOSELY_INDEPENDENT = 0.3, 0.45
# The z above which some word counts as a feature's companion.
COMPANION_Z = 7
# In nats: how well the words around an intruder must fit each other.
SEAM = 0.2
# The share of a filler's uses that go with words other than its favourite.
FREE = 0.6

# Shares of a feature's effect that words of like meaning account for.
SOME_SUPPORT, FAIR_SUPPORT, STRONG_SUPPORT = 0.12, 0.3, 0.5
# The size of related words' effects, from which words of its kind matter to the label.
STAKES = 0.14
TOPICAL = 0.3
# With two even classes, the effect of a feature that agrees with 88% of its labels.
LOPSIDED = 0.75
# The effect of a word's companions, from which the labels are subjects.
ENTOURAGE = 0.3
# Synonyms' silence counts only where they back some of the strongest features, and there are enough texts.
STRONGEST, VOUCHED_FOR = 30, 5
MEASURABLE_FEATURE, MEASURABLE_CLASS = 80, 300
# A feature rides on another cause if it keeps less than this share of its tie once that is known.
CARRIED = 0.4
# A pair's label is a relation if fewer words than this outdo the overlap of its texts.
RELATION_RIVALS = 10

# What an action needs.
FEWEST_EXCEPTIONS = 5
STABLE_Z = 7
# Standard errors by which the other words must beat chance at telling the exceptions.
REMAINDER_Z = 2.5
# The share of running words that the encoder's vocabulary must have whole.
READABLE = 0.6
# From this correlation with a prediction from the erased texts, a confounder counts as given away.
LEAK = 0.1

# A hidden group; `evidence/hidden_groups.py` names the measurements.
GROUP_TIE, GROUP_WORD_TIE = 0.5, 0.6
GROUP_LABEL_AUC, GROUP_KIND_AUC = 0.72, 0.8
GROUP_LABEL_WEIGHT, GROUP_LABEL_COHESION = 0.45, 0.24
GROUP_CLASS_TEXTS, GROUP_CELL_TEXTS = 300, 25
# One that correlates this well with a known confounder is that confounder.
SAME_GROUP = 0.8
