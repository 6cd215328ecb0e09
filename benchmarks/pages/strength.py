"""The tables of docs/strength.md."""

from statistics import fmean, stdev

from benchmarks.pages.wording import markdown_table
from benchmarks.scores import Scores
from benchmarks.strength import sets

RIVALS = ("TF-IDF", "probe", "SetFit")
_SMALL = [sets.name_of(*each) for each in sets.SMALL]
_MOST_BEHIND, _MOST_TIME, _MOST_ERROR = 0.5, 1 / 3, 0.05


def mean_f1(scores: Scores, side: str) -> str:
    return f"{fmean(_f1(scores, side, data) for data in _SMALL):.1f}"


def share_of_time(scores: Scores) -> str:
    ours, theirs = (
        sum(fmean(_all(scores, side, d, "seconds")) for d in _SMALL) for side in ("ours", "SetFit")
    )
    return f"{ours / theirs:.0%}"


def small(scores: Scores) -> str:
    rows = []
    for data in _SMALL:
        lead = _f1(scores, "ours", data) - max(_f1(scores, side, data) for side in RIVALS)
        cells = [_spread(scores, side, data) for side in (*RIVALS, "ours")]
        rows.append([data, *cells, f"{lead:+.1f}{_missed(lead < -_MOST_BEHIND)}"])
    rows.append(["mean", *(mean_f1(scores, side) for side in (*RIVALS, "ours")), ""])
    return markdown_table(["training set", *RIVALS, "ours", "ours minus the best rival"], rows)


def times(scores: Scores) -> str:
    rows = []
    for data in _SMALL:
        ours, theirs = (_all(scores, side, data, "seconds") for side in ("ours", "SetFit"))
        shares = [own / other for own, other in zip(ours, theirs, strict=True)]
        share = f"{fmean(shares):.2f}{_missed(fmean(shares) > _MOST_TIME)}"
        rows.append(
            [
                data,
                f"{fmean(ours):.0f}",
                f"{fmean(theirs):.0f}",
                share,
                f"{min(shares):.2f} to {max(shares):.2f}",
            ]
        )
    return markdown_table(
        ["training set", "our seconds", "SetFit's", "ours over SetFit's", "its range"], rows
    )


def whole(scores: Scores) -> str:
    rows = []
    for corpus, seeds in sets.WHOLE.items():
        data, sides = sets.name_of(corpus, None), ("the paper's way", "ours")
        gain = _f1(scores, "ours", data) - _f1(scores, sides[0], data)
        rows.append(
            [
                corpus,
                len(seeds),
                *(_spread(scores, s, data) for s in sides),
                f"{gain:+.1f}{_missed(gain < 0)}",
            ]
        )
    return markdown_table(["training set", "seeds", "the paper's way", "ours", "gain"], rows)


def calibration(scores: Scores) -> str:
    rows = []
    for data in (*_SMALL, *(sets.name_of(corpus, None) for corpus in sets.WHOLE)):
        *theirs, ours = (_all(scores, side, data, "calibration error") for side in (*RIVALS, "ours"))
        own = [
            f"{fmean(ours):.3f}{_missed(fmean(ours) > _MOST_ERROR)}",
            f"{min(ours):.3f} to {max(ours):.3f}",
        ]
        rows.append([data, *(f"{fmean(errors):.3f}" if errors else "" for errors in theirs), *own])
    return markdown_table(["training set", *RIVALS, "ours", "our range"], rows)


def abuse(scores: Scores) -> str:
    rows = []
    for record in (record for record in scores.records if record["row"] == "abuse"):
        own = record["counts"]
        ratio = own["at the end"] / own["alone"]
        shares = [f"{own[key]:.0%}" for key in ("alone", "at the end", "harmless")]
        rows.append(
            [
                record["cell"].split()[-1],
                own["window"],
                *shares[:2],
                f"{ratio:.2f}{_missed(ratio < 0.8)}",
                shares[2],
            ]
        )
    header = [
        "trained on",
        "window",
        "flagged alone",
        "flagged at the end",
        "the ratio",
        "long harmless texts flagged",
    ]
    return markdown_table(header, rows)


def gain(ours: float, theirs: float, target: float) -> str:
    points = 100 * (ours - theirs)
    return f"{points:+.1f} (target +{target}{_missed(points < target)})"


def _all(scores: Scores, side: str, data: str, key: str) -> list[float]:
    records = sorted((r for r in scores.records if r["row"] == f"{side} on {data}"), key=lambda r: r["cell"])
    return [record["counts"][key] for record in records]


def _f1(scores: Scores, side: str, data: str) -> float:
    return 100 * fmean(_all(scores, side, data, "f1"))


def _spread(scores: Scores, side: str, data: str) -> str:
    values = _all(scores, side, data, "f1")
    return f"{100 * fmean(values):.1f}" + (f" ± {100 * stdev(values):.1f}" if len(values) > 1 else "")


def _missed(is_missed: bool) -> str:
    return ", **missed**" * is_missed
