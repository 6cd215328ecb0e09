"""What we think of a feature, and what more it takes to act on that.

The first of `RULES` that holds gives the verdict. A feature is erased unasked only if that rule may act and
none of `GUARDS` objects. Each function returns its reason in plain words, or nothing.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import regex

from ctl_lightning.shortcuts import thresholds as t
from ctl_lightning.shortcuts.evidence.case import Case
from ctl_lightning.shortcuts.features.function_words import negates
from ctl_lightning.shortcuts.finding import Verdict, quoted
from ctl_lightning.shortcuts.patterns import literal, split_affix

Reason = Callable[[Case], str | None]

UNREADABLE = "The encoder cannot read this language well enough to judge. A multilingual one may."
_ALIKE = "texts of one label read the same with and without it"
# Emoji, faces such as :-) and <3, and the marks that set a sentence's tone.
_EXPRESSIVE = regex.compile(r"\p{Extended_Pictographic}|[!?\uff01\uff1f]|\.\.|^[:;=]\s?-?\s?[()dp/]+$|^< ?3$")


class Rule(NamedTuple):
    name: str
    verdict: Verdict
    may_act: bool
    reason: Reason


class Guard(NamedTuple):
    name: str
    objection: Reason


def _stutter(case: Case) -> str | None:
    if case.words and not case.is_function_word and case.place.repeated >= t.MOST_USES:
        return "It stands several times in a row, as no word of prose does."
    return None


def _link(case: Case) -> str | None:
    if case.place.link >= t.MOST_USES:
        return "It is part of a link. A link can be the evidence itself, as it is in spam."
    return None


def _markup(case: Case) -> str | None:
    if case.place.markup >= t.MOST_USES:
        return f"It is left-over markup: {case.place.markup:.0%} of its uses are in HTML or escapes."
    return None


def _glued(case: Case) -> str | None:
    # A compound is made of words too, but it goes with a subject.
    if split_affix(case.feature.name) and (case.is_independent or case.has_plain_hosts):
        return (
            f"It is glued to ordinary words such as {quoted(case.place.hosts)}, and makes non-words of them."
        )
    return None


def _negation(case: Case) -> str | None:
    if negates(case.feature.name):
        return "It negates, so taking it out would reverse what a text says."
    return None


def _tag(case: Case) -> str | None:
    if case.place.apart >= t.NEARLY_ALL_USES and len("".join(case.words)) > 1:
        return (
            f"It is a tag, not prose: {case.place.apart:.0%} of its uses stand alone, "
            "set off by brackets, a dash or a colon."
        )
    return None


def _dropped_in(case: Case) -> str | None:
    misfits = case.place.fit + t.SURE * case.place.fit_error < 0
    breaks_prose = case.is_independent and case.place.seam > t.SEAM  # A list of keywords has none to break.
    if misfits and (breaks_prose or case.is_dominant) and not case.synonyms_lean:
        return "It looks dropped in at random: the words around it fit each other better than they fit it."
    return None


def _edge(case: Case) -> str | None:
    # Prose seldom keeps to the edge of a long text, so there it takes more to vouch for it.
    is_vouched_for = case.synonyms_lean and (
        not case.task.long_texts or case.company.support >= t.STRONG_SUPPORT
    )
    if not case.is_at_edge or (is_vouched_for and len(case.words) < t.STOCK_PHRASE_WORDS):
        return None
    if case.is_independent:
        return f"It predicts the label only as a text's first or last words, and {_ALIKE}."
    if case.is_dominant and case.task.long_texts:
        return "It opens or closes a great many long texts in just the same way, as boilerplate does."
    return None


def _stock_phrase(case: Case) -> str | None:
    if len(case.words) >= t.STOCK_PHRASE_WORDS and case.is_independent and not case.synonyms_lean:
        return f"It is a stock phrase, repeated word for word, and {_ALIKE}."
    return None


def _filler(case: Case) -> str | None:
    is_put_in = case.words and case.has_plain_hosts and case.place.free >= t.FREE
    is_empty = case.task.function_words.isdisjoint(case.words) and not case.synonyms_lean
    is_everywhere = case.is_widespread and case.task.long_texts and case.place.free >= t.MOST_USES
    if is_put_in and is_empty and (case.is_independent or is_everywhere):
        return f"It nearly always follows {quoted(case.place.hosts)}, and then goes with whatever word comes next."
    return None


def _unrelated(case: Case) -> str | None:
    # A strong tie leaves the feature less variance within a label, which inflates its companions' z.
    companion_z = case.company.companion_z * (1 - min(case.tie, 1) ** 2) ** 0.5
    is_alone = case.most_distance < t.INDEPENDENT and companion_z < t.COMPANION_Z
    is_strong = case.least_tie >= t.STRONG_TIE and len(case.feature.texts) >= t.WIDESPREAD * case.task.texts
    if case.words and is_alone and is_strong and case.company.support < t.FAIR_SUPPORT:
        return f"It is tied to the label very strongly, yet its synonyms are not, and {_ALIKE}."
    return None


def _subject(case: Case) -> str | None:
    company, task = case.company, case.task
    measurable = (
        len(case.feature.texts) >= t.MEASURABLE_FEATURE
        and task.class_sizes[case.feature.label] >= t.MEASURABLE_CLASS
        and case.feature.scores.max() >= t.STABLE_Z
    )
    if not (task.meaning_works and measurable and case.words) or case.is_function_word:
        return None
    ignored = company.support < -t.SOME_SUPPORT or (
        company.stakes < t.STAKES and company.support < t.FAIR_SUPPORT
    )
    # Where the labels are subjects, naming one is no fault, unless its other words disown the label too.
    excused = task.is_subject and company.entourage >= t.ENTOURAGE / 2
    tied = company.correlation >= t.NOTABLE_TIE or (company.effect >= t.LOPSIDED and not task.is_subject)
    if company.topicality >= t.TOPICAL and tied and ignored and not excused:
        return (
            f"It names a subject (it comes with {quoted(company.companions)}), and related words "
            f"({quoted(company.synonyms)}) do not lean its way where it is absent."
        )
    return None


def _voice(case: Case) -> str | None:
    if case.is_function_word and case.is_dominant and case.task.long_texts:
        return "It is a function word, yet tied to the label very strongly: it may tell who writes, or about whom."
    return None


def _carried(case: Case) -> str | None:
    return case.carrier and f"It comes with {case.carrier}, and says little once that is known."


def _one_sided(case: Case) -> str | None:
    if case.task.is_relation:
        return (
            "One side alone cannot settle how two texts relate, so this is probably a habit of the writers; "
            "but changing the word may change the label."
        )
    return None


def _function_word(case: Case) -> str | None:
    if case.is_function_word:
        return "It is a function word: it says how a text is written, or whom it is about, more than what it says."
    return None


def _synonyms(case: Case) -> str | None:
    looks_put_in = case.place.fit < 0 or (case.task.long_texts and case.is_at_edge)
    if case.is_backed and not (looks_put_in and case.is_independent):
        return f"Words of like meaning ({quoted(case.company.synonyms)}) predict the same label without its help."
    return None


def _undecided(case: Case) -> str:
    if not case.words:
        return "It is used as ordinary punctuation or numbers are, with no meaning to check."
    return "It belongs in its sentences, but words of like meaning back it only weakly."


RULES = (
    Rule("stutter", "shortcut", True, _stutter),
    Rule("link", "unsure", False, _link),
    Rule("markup", "shortcut", True, _markup),
    Rule("glued", "shortcut", True, _glued),
    Rule("negation", "unsure", False, _negation),
    Rule("tag", "shortcut", True, _tag),
    Rule("dropped in", "shortcut", True, _dropped_in),
    Rule("edge", "shortcut", True, _edge),
    Rule("stock phrase", "shortcut", True, _stock_phrase),
    Rule("filler", "shortcut", True, _filler),
    Rule("unrelated", "shortcut", True, _unrelated),
    Rule("subject", "shortcut", False, _subject),
    Rule("voice", "shortcut", False, _voice),
    Rule("carried", "unsure", False, _carried),
    Rule("one-sided", "unsure", False, _one_sided),
    Rule("function word", "unsure", False, _function_word),
    Rule("synonyms", "content", False, _synonyms),
)
UNDECIDED = Rule("undecided", "unsure", False, _undecided)


def _unreadable(case: Case) -> str | None:
    if case.task.known_share < t.READABLE:
        return UNREADABLE
    return None


def _too_few_exceptions(case: Case) -> str | None:
    labels = [label for label, is_own in zip(case.task.labels, case.feature.side, strict=True) if is_own]
    own = quoted(labels[:3]).replace("\u201d, ", "\u201d or ") + " or a like class" * (len(labels) > 3)
    exceptions = {
        f"that hold it and are not labelled {own}": round(case.split[1]),
        f"labelled {own} that lack it": round(case.task.class_sizes @ case.feature.side - case.split[0]),
    }
    wanted = [
        f"texts {kind} (there {'is' if count == 1 else 'are'} {count or 'none'})"
        for kind, count in exceptions.items()
        if count < t.FEWEST_EXCEPTIONS
    ]
    if wanted:
        return f"The data cannot tell whether it matters. To settle it, add {' and '.join(wanted)}."
    return None


def _unstable(case: Case) -> str | None:
    if case.z < t.STABLE_Z or case.least_tie < t.MATERIAL_TIE:
        return "Its tie to the label is so slight that another sample of these texts could miss it."
    return None


def _entangled(case: Case) -> str | None:
    if not (case.is_independent or case.is_widespread or (case.is_dominant and case.has_plain_hosts)):
        return "Its texts differ from others of their label, so it may stand for something that matters."
    return None


def _expressive(case: Case) -> str | None:
    if _EXPRESSIVE.search(literal(case.feature.name)) and len(case.words) < 2 and not case.is_dominant:
        return (
            "Emoji and marks can say what a writer feels, and the encoder has no meaning for them to check."
        )
    return None


def _sole_evidence(case: Case) -> str | None:
    if case.remainder < t.REMAINDER_Z:
        return (
            "The data cannot tell whether it matters: where it goes against the label, the other words do not "
            "tell the label either. To settle it, add texts that hold it and plainly have another label."
        )
    return None


GUARDS = (
    Guard("language", _unreadable),
    Guard("exceptions", _too_few_exceptions),
    Guard("stability", _unstable),
    Guard("entangled", _entangled),
    Guard("expressive", _expressive),
    Guard("sole evidence", _sole_evidence),
)


def first_rule(case: Case, rules: Sequence[Rule]) -> tuple[Rule, str]:
    return next((rule, reason) for rule in (*rules, UNDECIDED) if (reason := rule.reason(case)))


def doubt_about(case: Case, rule: Rule, guards: Sequence[Guard]) -> str | None:
    """Why nothing is done unasked: the first guard's objection, or that the rule never acts."""
    if rule.may_act:
        return next(filter(None, (guard.objection(case) for guard in guards)), None)
    if rule.verdict == "content":
        return None
    doubt = _too_few_exceptions(case)
    if not doubt and rule.verdict == "shortcut":
        return "It is part of the prose, and only you can say whether it bears on the label."
    return doubt
