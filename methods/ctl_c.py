"""The paper's CTL-C."""

from ctl_lightning.methods.ctl_family import CTLFamily


class CTLC(CTLFamily):
    """Ablation of CTL: predict from the causal feature C alone."""

    reads_phi = False
