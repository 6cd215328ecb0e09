"""Writing a model that runs without this package."""

from importlib.util import find_spec
from pathlib import Path

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import require
from ctl_lightning.core.files import atomic_folder, check_output_folder, remove, write_json
from ctl_lightning.store.run_folder import find_checkpoint

ONNX_MODEL = "model.onnx"
INT8_MODEL = "model.int8.onnx"
SHORTCUTS = "shortcuts.json"
# Files of an earlier export that this one may not replace, and that would then describe another model.
_OPTIONAL_FILES = (INT8_MODEL, "model.onnx.data", "model.safetensors", "weights.safetensors", SHORTCUTS)


def export(ckpt_path: str | Path, output: Path, quantize: bool = False, overwrite: bool = False) -> None:
    checkpoint_file = find_checkpoint(ckpt_path)
    check_output_folder(output, overwrite)
    _check_only_an_export_is_replaced(output)
    missing = [name for name in ("onnx", "onnxruntime", "onnxscript") if find_spec(name) is None]
    require(
        not missing,
        f"export needs {', '.join(missing)}. Install ctl-lightning with its extra `export` or `all`.",
    )

    from ctl_lightning.export.card import write_card
    from ctl_lightning.export.int8 import write_int8
    from ctl_lightning.export.offsets import offsets_of
    from ctl_lightning.export.onnx_model import write_onnx
    from ctl_lightning.export.weights import prefix_of, write_tokenizer, write_weights
    from ctl_lightning.runs.load import open_checkpoint
    from ctl_lightning.training.method import Method

    method = Method.from_checkpoint(open_checkpoint(ckpt_path))  # tracing needs transformers' own encoder
    if "phi_source" in method.hparams and not method.batch_independent:
        log.warning("The export draws Phi from the bank, so that an answer does not depend on its batch.")
        method.hparams["phi_source"] = "bank"
    model, summary = method.as_model(), (type(method).__doc__ or "").strip().partition("\n")[0]
    with atomic_folder(output, overwrite) as scratch:
        for place, member in enumerate(model.members):
            write_tokenizer(member, scratch / prefix_of(place))
        has_pipeline = write_weights(model, scratch)
        log.info("Tracing the ONNX graph.")
        write_onnx(model, scratch / ONNX_MODEL)
        if quantize:
            write_int8(model, scratch / INT8_MODEL)
        if offsets := offsets_of(model):
            write_json(scratch / SHORTCUTS, offsets)
            log.warning(
                "The graph cannot see the shortcuts that this model adapted to. README.md has the lines that add them."
            )
        write_card(model, summary, checkpoint_file, scratch, has_pipeline, quantize, offsets)
        stale = [name for name in _OPTIONAL_FILES if not (scratch / name).exists()]
    for name in stale:
        remove(output / name)


def _check_only_an_export_is_replaced(folder: Path) -> None:
    config = folder / "config.json"
    if config.is_file() and b'"ctl_lightning"' in config.read_bytes():
        return
    for name in (
        ONNX_MODEL,
        "README.md",
        "config.json",
        "tokenizer.json",
        "tokenizer_config.json",
        *_OPTIONAL_FILES,
    ):
        require(
            not (folder / name).exists(),
            f"{folder / name} is not part of an earlier export, and would be lost. Choose another --output.",
        )
