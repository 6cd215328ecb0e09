"""The paper's CTL-N."""

from ctl_lightning.methods.ctl_family import CTLFamily


class CTLN(CTLFamily):
    """Ablation of CTL: predict from a text's own Phi and C, with no adjustment."""
