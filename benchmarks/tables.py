"""What the studies share: scores and tables as the docs show them."""

import os
import platform
from collections.abc import Iterable, Sequence

from ctl_lightning.study.report import intervals


def mean_and_sd(fractions: Iterable[float], signed: bool = False) -> str:
    mean, sd = intervals.mean_and_sd([100 * fraction for fraction in fractions])
    return f"{mean:{'+z' if signed else ''}.1f}" + ("" if sd is None else f" ± {sd:.1f}")


def markdown_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def hardware() -> str:
    import torch

    device = torch.cuda.get_device_name() if torch.cuda.is_available() else platform.machine() + " CPU"
    return f"{device}, {os.cpu_count()} cores, {torch.get_num_threads()} thread(s), torch {torch.__version__}"
