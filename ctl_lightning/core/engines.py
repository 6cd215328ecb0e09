"""The engines that a model can predict with."""

from importlib.util import find_spec

from ctl_lightning.core.errors import require

ENGINES = ("exact", "fast")


def has_runtime() -> bool:
    return bool(find_spec("onnx") and find_spec("onnxruntime"))


def check_engine(name: str) -> None:
    require(name in ENGINES, f"engine must be {' or '.join(ENGINES)}, not {name!r}.")
    require(
        name == "exact" or has_runtime(),
        "The fast engine needs onnx and onnxruntime. Install ctl-lightning with its extra `fast` or `all`.",
    )
