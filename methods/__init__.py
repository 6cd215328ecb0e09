"""The methods, and what it takes to write one."""

from typing import TYPE_CHECKING

from ctl_lightning.core.lazy import lazy_names

if TYPE_CHECKING:
    from ctl_lightning.encoders.encoder import Encoded as Encoded
    from ctl_lightning.encoders.tokens import Inputs as Inputs
    from ctl_lightning.methods.auto import Auto as Auto
    from ctl_lightning.methods.ctl import CTL as CTL
    from ctl_lightning.methods.ctl_c import CTLC as CTLC
    from ctl_lightning.methods.ctl_n import CTLN as CTLN
    from ctl_lightning.methods.ctl_phi import CTLPhi as CTLPhi
    from ctl_lightning.methods.deconfound import Deconfound as Deconfound
    from ctl_lightning.methods.dfr import DFR as DFR
    from ctl_lightning.methods.group_dro import GroupDRO as GroupDRO
    from ctl_lightning.methods.jtt import JTT as JTT
    from ctl_lightning.methods.mmd import MMD as MMD
    from ctl_lightning.methods.poe import PoE as PoE
    from ctl_lightning.methods.sft import SFT as SFT
    from ctl_lightning.methods.sft0 import SFT0 as SFT0
    from ctl_lightning.methods.swa import SWA as SWA
    from ctl_lightning.methods.wise import WISE as WISE
    from ctl_lightning.training.batch import Batch as Batch
    from ctl_lightning.training.batch import Split as Split
    from ctl_lightning.training.method import Method as Method

_PUBLIC = {
    "Batch": "ctl_lightning.training.batch",
    "Encoded": "ctl_lightning.encoders.encoder",
    "Inputs": "ctl_lightning.encoders.tokens",
    "Method": "ctl_lightning.training.method",
    "Split": "ctl_lightning.training.batch",
    "Auto": "ctl_lightning.methods.auto",
    "SFT0": "ctl_lightning.methods.sft0",
    "SFT": "ctl_lightning.methods.sft",
    "SWA": "ctl_lightning.methods.swa",
    "WISE": "ctl_lightning.methods.wise",
    "CTL": "ctl_lightning.methods.ctl",
    "CTLN": "ctl_lightning.methods.ctl_n",
    "CTLC": "ctl_lightning.methods.ctl_c",
    "CTLPhi": "ctl_lightning.methods.ctl_phi",
    "Deconfound": "ctl_lightning.methods.deconfound",
    "GroupDRO": "ctl_lightning.methods.group_dro",
    "JTT": "ctl_lightning.methods.jtt",
    "DFR": "ctl_lightning.methods.dfr",
    "MMD": "ctl_lightning.methods.mmd",
    "PoE": "ctl_lightning.methods.poe",
}

__all__ = sorted(_PUBLIC)
__getattr__ = lazy_names(__name__, _PUBLIC)
