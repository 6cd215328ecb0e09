"""The tasks that Deconfound is trained on, each with its target."""

from typing import Any, NamedTuple

from benchmarks.tasks.cues import FAMILIES

_FOLDER = "${data_dir}"
_AMAZON, _YELP = f"{_FOLDER}/amazon.jsonl.gz", f"{_FOLDER}/yelp.jsonl.gz"
_ENDS = {"test_correlations": [0.9, 0.1]}
_SMALL = {"train_per_class": 2000, "test_per_class": 1000, **_ENDS}


class Row(NamedTuple):
    """One task.

    Attributes:
        within: The target, as points under the ceiling, or under SFT on clean data.
        share: Or the target as a share of the gap from SFT to the ceiling.
        told: The arguments that give a method a hint.
        independent: The correlation at which the cue says nothing. `None` on clean data.
    """

    name: str
    data: dict[str, Any]
    within: float | None = None
    share: float | None = None
    told: tuple[str, dict[str, Any]] = ("nothing", {"use_groups": False})
    independent: float | None = 0.5


def _data(class_path: str, **init_args: Any) -> dict[str, Any]:
    return {"class_path": class_path, "init_args": {"batch_size": 32, **init_args}}


def _own(name: str, corpus: str, **init_args: Any) -> dict[str, Any]:
    return _data(f"benchmarks.tasks.datamodules.{name}", folder=_FOLDER, corpus=corpus, **init_args)


def _topic(corpus: str, word: str, label: str, holders: float) -> Row:
    data = _own("Topic", corpus, word=word, label=label, holders=holders, **_SMALL | {"test_per_class": 3000})
    return Row(f"topic word {word}", data, share=0.75, told=(f"the word {word}", {"shortcuts": [word]}))


def _four_classes(family: str) -> Row:
    data = _own("Planted", "ag_news", families=[family], train_per_class=1000, test_per_class=500, **_ENDS)
    return Row(f"{family}, four classes", data, within=3, independent=0.25)


_GROUPS = ("the groups", {"use_groups": True})
_UNMARKED = _data("SourceShift", amazon=_AMAZON, yelp=_YELP, markers=None, **_ENDS)
_IMDB = {
    split: f"{_FOLDER}/imdb_cad_{name}_original.jsonl.gz"
    for split, name in (("train", "train"), ("val", "dev"), ("test", "test"))
}

REPORTED = [
    Row("Amazon suffix", _data("SuffixShift", source=_AMAZON, min_triggers=2), within=2),
    Row("Yelp suffix", _data("SuffixShift", source=_YELP, min_triggers=1), within=2),
    Row("source", _data("SourceShift", amazon=_AMAZON, yelp=_YELP), within=2),
    *(
        # Every third family is on one class only.
        Row(
            family + ", one class" * (place % 3 == 2),
            _own(
                "Planted",
                ("amazon", "yelp")[place % 2],
                families=[family],
                every_class=place % 3 != 2,
                **_SMALL,
            ),
            within=3,
        )
        for place, family in enumerate(name for name in FAMILIES if name != "suffix")
    ),
    _four_classes("closing word"),
    _four_classes("rare word anywhere"),
    Row(
        "two cues",
        _own("Planted", "amazon", families=["common word anywhere", "signature"], **_SMALL),
        within=3,
    ),
    Row("source, no markers, told", _UNMARKED, share=0.75, told=_GROUPS),
    Row("source, no markers", _UNMARKED, share=0.5),
    _topic("amazon", "book", "1", 0.2),
    _topic("yelp", "pizza", "0", 0.05),
    Row("clean reviews", _own("Clean", "amazon"), within=1, independent=None),
    Row("clean AG News", _own("Clean", "ag_news"), within=1, independent=None),
    Row("clean IMDb, full length", _data("TextTable", **_IMDB), within=1, independent=None),
    Row("clean, 12 classes at 50:1", _own("Clean", "twelve", size=9000), within=1, independent=None),
]
