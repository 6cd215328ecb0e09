"""What the fork server imports, so that a worker starts with all of it loaded. Nothing else imports this."""

import gc
import os
import signal
from contextlib import suppress
from importlib import import_module

from ctl_lightning.core.registry import DATAMODULES, METHODS

signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command to handle
# A process that has asked CUDA itself for a device cannot fork workers that use one.
os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"

_OURS = [
    entry.module
    for known in (METHODS, DATAMODULES)
    for entry in known.entries.values()
    if entry.module.startswith("ctl_lightning.")
]
for _module in (
    "ctl_lightning.study.benchmark.fitting",
    "ctl_lightning.study.benchmark.worker",
    *_OURS,
    "transformers.models.auto.modeling_auto",
    "transformers.models.auto.tokenization_auto",
    "transformers.models.bert.modeling_bert",
    "torch._dynamo",  # the first optimiser would load it
):
    with suppress(Exception):  # the worker that needs it reports the failure
        import_module(_module)
with suppress(Exception):  # tables that the first cell of every worker would build
    import_module("ctl_lightning.runs.sections").complete_trainer({})
    import_module("transformers.conversion_mapping").get_checkpoint_conversion_mapping("bert")
gc.freeze()  # collections then skip all of this, and its memory stays shared
