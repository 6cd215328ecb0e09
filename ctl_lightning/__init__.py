"""Text classifiers that keep working when the shortcuts in their training data stop holding."""

import os
from typing import TYPE_CHECKING

from ctl_lightning.core.lazy import lazy_names

if TYPE_CHECKING:
    from ctl_lightning.auditing.api import audit as audit
    from ctl_lightning.auditing.result import Audit as Audit
    from ctl_lightning.classifier import Classifier as Classifier
    from ctl_lightning.core.errors import UserError as UserError
    from ctl_lightning.core.examples import Example as Example
    from ctl_lightning.deploy.checkup import Checkup as Checkup
    from ctl_lightning.deploy.explanation import Explanation as Explanation
    from ctl_lightning.reviewing.api import review as review
    from ctl_lightning.reviewing.decisions import apply_review as apply_review
    from ctl_lightning.reviewing.result import Review as Review

# The libraries read these when they load. A user's own setting wins.
for _name, _value in {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "RAY_USAGE_STATS_ENABLED": "0",
    "WANDB_ERROR_REPORTING": "false",
}.items():
    os.environ.setdefault(_name, _value)

# The public names, each with its module. They load on first use, so importing the package stays quick.
_PUBLIC = {
    "Audit": "ctl_lightning.auditing.result",
    "Checkup": "ctl_lightning.deploy.checkup",
    "Classifier": "ctl_lightning.classifier",
    "Example": "ctl_lightning.core.examples",
    "Explanation": "ctl_lightning.deploy.explanation",
    "Review": "ctl_lightning.reviewing.result",
    "apply_review": "ctl_lightning.reviewing.decisions",
    "review": "ctl_lightning.reviewing.api",
    "UserError": "ctl_lightning.core.errors",
    "audit": "ctl_lightning.auditing.api",
}

__all__ = sorted(_PUBLIC)
__getattr__ = lazy_names(__name__, _PUBLIC)
