"""The datamodules, and the bases for writing one."""

from typing import TYPE_CHECKING

from ctl_lightning.core.lazy import lazy_names

if TYPE_CHECKING:
    from ctl_lightning.datamodules.grammar_shift import GrammarShift as GrammarShift
    from ctl_lightning.datamodules.source_shift import SourceShift as SourceShift
    from ctl_lightning.datamodules.suffix_shift import SuffixShift as SuffixShift
    from ctl_lightning.datamodules.text_table import TextTable as TextTable
    from ctl_lightning.training.datamodule import DataModule as DataModule
    from ctl_lightning.training.simulator import Simulator as Simulator

_PUBLIC = {
    "DataModule": "ctl_lightning.training.datamodule",
    "Simulator": "ctl_lightning.training.simulator",
    "GrammarShift": f"{__name__}.grammar_shift",
    "SourceShift": f"{__name__}.source_shift",
    "SuffixShift": f"{__name__}.suffix_shift",
    "TextTable": f"{__name__}.text_table",
}

__all__ = sorted(_PUBLIC)
__getattr__ = lazy_names(__name__, _PUBLIC)
