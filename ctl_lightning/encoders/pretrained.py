"""Loading models and tokenizers from the Hub or a folder, with a clear message when that fails."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from ctl_lightning.core.errors import UserError, first_line, require
from ctl_lightning.core.files import check_backbone_path


class UnloadableError(UserError):
    """A backbone's files could not be fetched or read."""


@contextmanager
def quiet_transformers() -> Iterator[None]:
    from transformers.utils import logging

    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


@contextmanager
def loading(backbone: str, cure: str | None = None) -> Iterator[None]:
    """Silence transformers inside the block, and report any failure as the backbone's."""
    check_backbone_path(backbone)
    try:
        with quiet_transformers():
            yield
    except UserError:
        raise
    except Exception as error:  # the Hub client, safetensors and tokenizers each have their own kinds
        cure = cure or (
            "The folder needs config.json, weights and tokenizer files, as `save_pretrained` writes them."
            if Path(backbone).is_dir()
            else "Check the Hub id and the connection, or give a local folder."
        )
        raise UnloadableError(
            f"Cannot load the backbone {backbone!r}: {first_line(error)}. {cure}"
        ) from error


def load_tokenizer(backbone: str) -> Any:
    with loading(backbone):
        from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(backbone, trust_remote_code=False)
    # A folder with no vocabulary loads without complaint, and then reads every word as unknown.
    require(
        len(tokenizer) > len(tokenizer.all_special_tokens) and tokenizer.is_fast,
        f"The backbone {backbone!r} has no usable vocabulary. Save its tokenizer (tokenizer.json) beside it.",
    )
    return tokenizer


def load_encoder(backbone: str) -> tuple[Any, bool]:
    """The encoder in float32, and whether it came with a trained pooler."""
    with loading(backbone):
        from transformers import AutoConfig, AutoModel
        from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

        config = AutoConfig.from_pretrained(backbone, trust_remote_code=False)
        require(
            config.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES
            and not getattr(config, "is_encoder_decoder", False)
            and not getattr(config, "is_decoder", False),
            f"The backbone {backbone!r} is a {config.model_type} model, not a text encoder. "
            "Use one such as BERT, DistilBERT, RoBERTa or MiniLM.",
        )
        model, report = AutoModel.from_pretrained(
            backbone,
            config=config,
            dtype=torch.float32,
            output_loading_info=True,
            trust_remote_code=False,
            use_kernels=False,  # on a GPU it would download code from the Hub, and run it
        )
    missing = sorted(key for key in report["missing_keys"] if not key.startswith("pooler."))
    if missing:
        raise UserError(
            f"The backbone {backbone!r} lacks {len(missing)} of its weights, such as {missing[0]}. "
            "Download or save it again."
        )
    return model, getattr(model, "pooler", None) is not None and not report["missing_keys"]


def revision_of(backbone: str) -> dict[str, str]:
    """By its id, the commit of a model that has been loaded from the Hub. A folder has none."""
    from transformers.utils import cached_file

    if Path(backbone).is_dir():
        return {}
    return {backbone: Path(cached_file(backbone, "config.json", local_files_only=True)).parent.name}


def blank_encoder(config_json: str) -> Any:
    """An encoder of the given architecture, for weights that are about to be loaded."""
    from transformers import AutoConfig, AutoModel
    from transformers.initialization import no_init_weights

    with no_init_weights():
        config = AutoConfig.for_model(**json.loads(config_json))
        return AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
