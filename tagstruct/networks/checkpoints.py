"""Opening a transformer by its name or folder, and refusing one that would not work by its real cause."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import torch
from torch import nn

from tagstruct.errors import UserError, gist

Architecture = Mapping[str, Any]
"""The library's config, as JSON."""

_WHERE = (
    "encoder.name must be a folder, or the name of a model on huggingface.co, which must then be within reach"
)


class Unsuitable(Exception):
    """Why an encoder that was found cannot be used."""


def library() -> ModuleType:
    try:
        import transformers
    except ImportError as error:
        raise UserError(
            f"a pretrained encoder needs transformers ({error}); in tagstruct's folder, "
            'run: pip install ".[neural]"'
        ) from error
    return transformers


def look_up(name: str, depths: Sequence[float]) -> tuple[dict[str, Any], list[int]]:
    """An encoder's architecture, cut after the deepest of `depths`, and the layers at those depths.

    A depth is a share of the encoder's layers, so that one setting suits encoders of any size.
    """
    with trying(name, "cannot load the encoder {name!r} ({cause}); " + _WHERE) as path:
        config = library().AutoConfig.from_pretrained(path, trust_remote_code=False)
        has_an_encoder = not config.is_encoder_decoder or _has_text_encoder(config)
        if not has_an_encoder or not hasattr(config, "num_hidden_layers"):
            raise Unsuitable(f"a {config.model_type} model is not a text encoder")
    layers = sorted({round(depth * config.num_hidden_layers) for depth in depths})
    config.num_hidden_layers = max(1, layers[-1])
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[: config.num_hidden_layers]
    architecture = json.loads(config.to_json_string(use_diff=False))
    for key in ("_name_or_path", "auto_map", "transformers_version"):
        architecture.pop(key, None)
    return architecture, layers


def tokenizer_of(name: str) -> Any:
    with trying(name, "cannot load the tokenizer of the encoder {name!r} ({cause})") as path:
        tokenizer = library().AutoTokenizer.from_pretrained(path, trust_remote_code=False)
        if not tokenizer.is_fast:
            raise Unsuitable(
                "its tokenizer cannot tell where each piece is in the text; it needs a tokenizer.json"
            )
        # Given no files, the library makes a tokenizer that knows only its special tokens and a piece or two.
        if len(tokenizer) <= 2 + len(tokenizer.added_tokens_decoder):
            raise Unsuitable(
                "it has no tokenizer files, such as tokenizer.json; save its tokenizer beside it"
            )
    return tokenizer


def trained_model(name: str, architecture: Architecture) -> nn.Module:
    """The library would give random values to any weights that the checkpoint lacks."""
    with trying(name, "cannot load the weights of the encoder {name!r} ({cause})") as path:
        config = config_of(architecture)
        model, report = _auto_class(config).from_pretrained(
            path, config=config, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
        needed = {key for key in _without_pooler(model).state_dict() if not key.startswith("pooler.")}
        if missing := needed & set(report["missing_keys"]):
            raise Unsuitable(
                f"its checkpoint lacks {len(missing)} of the {len(needed)} weights of a {config.model_type} "
                f"model, such as {min(missing)}"
            )
    return model


def untrained_model(config: Any) -> nn.Module:
    """It needs no network, and is made of the library's own code."""
    model = _auto_class(config).from_config(config, dtype=torch.float32, trust_remote_code=False)
    return _without_pooler(model)


def config_of(architecture: Architecture) -> Any:
    """Only a `model_type` that the library itself implements is accepted.

    Keys that could name code to fetch, such as an attention kernel on the hub, are left out.
    """
    plain = {key: value for key, value in architecture.items() if "implementation" not in key}
    return library().AutoConfig.for_model(**plain)


@contextmanager
def trying(name: str, message: str) -> Iterator[str]:
    """Gives the path. The library is kept from listing the weights that we cut off on purpose."""
    logging = library().logging
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(_as_our_bars)
    try:
        yield os.path.expanduser(name)
    except Unsuitable as error:
        raise UserError(f"cannot use the encoder {name!r}: {error}") from error
    except Exception as error:  # The hub, its HTTP client and each file format have errors of their own.
        raise UserError(message.format(name=name, cause=gist(error).partition(". ")[0])) from error
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)


def _as_our_bars(make: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """A progress bar shows on a terminal only, and leaves no line behind."""
    return make(*arguments, **options | {"disable": None, "leave": False})


def _has_text_encoder(config: Any) -> bool:
    return type(config) in library().MODEL_FOR_TEXT_ENCODING_MAPPING


def _auto_class(config: Any) -> Any:
    """Of a model such as T5, only the encoder is wanted."""
    return library().AutoModelForTextEncoding if _has_text_encoder(config) else library().AutoModel


def _without_pooler(model: nn.Module) -> nn.Module:
    """Its output is never used, and many checkpoints lack its weights, which would then be random."""
    if getattr(model, "pooler", None) is not None and not hasattr(model, "pooler_activation"):
        model.pooler = None  # type: ignore[assignment]
    return model
