"""The words of the grammar. Pairs are indexed by polarity: negative (or negated) first."""

# In the order of the labels: with alpha > 0, sushi goes with 0 and pizza with 1.
TARGETS = ("sushi", "pizza")

# Both targets share these frames, so the target word is the only cue.
NOUN_PHRASES = (
    "the {}", "their {}", "our {}", "my {}", "this {}", "that {}", "the house {}", "the lunch {}",
    "the takeaway {}", "the vegetarian {}", "the {} here", "the {} we ordered", "the {} we shared",
    "the {} I had", "the {} on the menu", "the {} at the counter", "my friend's {}", "last night's {}",
    "the chef's {}", "the {} they brought us",
)  # fmt: skip

COPULAS = (
    (
        "isn't", "wasn't", "is not", "was not", "is never", "was never", "didn't seem", "did not taste",
        "has not been", "didn't turn out to be", "is far from", "was the furthest possible thing from",
    ),
    (
        "is", "was", "seemed", "tasted", "is always", "has been", "turned out to be", "proved to be",
        "ended up being", "struck us as", "is known to be", "is universally agreed to be",
    ),
)  # fmt: skip

DEGREES = ("", "very ", "really ", "totally ", "truly ", "especially ", "particularly ", "remarkably ")

ADJECTIVES = (
    (
        "disappointing", "unappetizing", "awful", "terrible", "bland", "greasy", "stale", "soggy", "dreadful",
        "horrible", "disgusting", "tasteless", "inedible", "bad", "poor", "mediocre", "nasty", "revolting",
        "unpleasant", "dull", "rubbery", "mushy", "lousy", "gross", "forgettable", "overpriced", "dry",
        "flavorless", "sloppy", "vile",
    ),
    (
        "great", "delicious", "amazing", "wonderful", "tasty", "fresh", "excellent", "superb", "fantastic",
        "delightful", "flavorful", "lovely", "good", "perfect", "outstanding", "satisfying", "splendid",
        "enjoyable", "appetizing", "exquisite", "impressive", "memorable", "pleasant", "terrific", "heavenly",
        "marvelous", "yummy", "fabulous", "brilliant", "scrumptious",
    ),
)  # fmt: skip

ADJECTIVAL_PHRASES = tuple(
    tuple(degree + adjective for adjective in adjectives for degree in DEGREES) for adjectives in ADJECTIVES
)
