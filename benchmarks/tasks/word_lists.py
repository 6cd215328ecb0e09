"""What the verdicts on unedited corpora are scored against. Model-labelled; the audit never sees these."""

import re

SENTIMENT = frozenset(
    """amazing awesome awful bad beautiful best bland boring broke delicious disappointed disappointing
    disappointment disgusting easy enjoyed excellent fantastic favorite friendly garbage good great horrible
    junk love loved loves mediocre nice outstanding overpriced perfect perfectly poor poorly rude stupid tasty
    terrible unprofessional useless waste wonderful worse worst worthless""".split()  # noqa: SIM905
)
NEWS_TOPICS = frozenset(
    """army baghdad bank baseball bomb championship coach computer cup earnings election football game gaza
    internet investors iraq israeli league linux microsoft military minister nasa oil olympic palestinian
    president prices profit scientists season shares software space stocks team technology troops victory war
    web win windows""".split()  # noqa: SIM905
)
SNLI_ARTEFACTS = ("nobody", "sleeping", "outside")

# Each artefact of AG News, and the features that count as it.
NEWS_ARTEFACTS = {
    "(AP)": re.compile(r"^\W*ap\W*$"),
    "(AFP)": re.compile(r"^\W*afp\W*$"),
    "(Reuters)": re.compile(r"^\W*reuters\W*$"),
    "(Sports Network)": re.compile(r"sports network"),
    "(Canadian Press)": re.compile(r"canadian press"),
    "entities": re.compile(r"#39;|#<number>;|quot;|amp;"),
    "HTML tags": re.compile(r"&lt;|&gt;|href|fullquote"),
    "backslashes": re.compile(r"\\"),
}

# Whom a biography is about says nothing of the job.
PRONOUNS = frozenset(("he", "she", "his", "her"))

# In the source task these tell the site, and nothing of the sentiment.
SITE_WORDS = frozenset(
    "book books chicken dvd film food menu movie order place product read restaurant story".split()  # noqa: SIM905
)
