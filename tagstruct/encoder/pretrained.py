"""A Hugging Face encoder, cut after the last layer in use, that gives a vector for each word and layer."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from types import ModuleType
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn

from tagstruct.charts import ragged
from tagstruct.encoder.pieces import PieceSplitter, Window
from tagstruct.encoder.precision import has_bfloat16
from tagstruct.errors import UserError

_LONGEST_WINDOW = 512
_RESERVED_POSITIONS = 2  # RoBERTa and its kin count positions from 2.
_PIECES_A_CALL = {"cpu": 768}  # More would only add padding, and fall out of the processor's cache.
_PIECES_A_CALL_ON_A_GPU = 32_768


class Pretrained(nn.Module):
    """Args:
    model: The transformer, which ends at the last of `layers`.
    layers: The layers whose output is wanted. 0 is the embeddings.
    """

    def __init__(self, model: Any, splitter: PieceSplitter, layers: Sequence[int]) -> None:
        super().__init__()
        self.model, self.splitter, self.layers = model.eval(), splitter, list(layers)

    @classmethod
    def fetch(cls, name: str, architecture: Mapping[str, Any], layers: Sequence[int]) -> "Pretrained":
        """Load the encoder of that name or folder, whose `architecture` has been looked up."""
        with _opening(name) as (transformers, path):
            tokenizer = transformers.AutoTokenizer.from_pretrained(path, trust_remote_code=False)
            if not tokenizer.is_fast:
                raise ValueError("its tokenizer has no tokenizer.json")
            model = transformers.AutoModel.from_pretrained(
                path, config=_config(architecture), dtype=torch.float32, trust_remote_code=False
            )
        limit = min(tokenizer.model_max_length, _window(architecture))
        return cls(_without_pooler(model), PieceSplitter(tokenizer.backend_tokenizer, limit), layers)

    @classmethod
    def rebuild(cls, architecture: Mapping[str, Any], layers: Sequence[int], pieces: bytes) -> "Pretrained":
        """An encoder that awaits its weights. It needs no network, and is made of the library's own code."""
        transformers = library()
        from tokenizers import Tokenizer

        model = transformers.AutoModel.from_config(
            _config(architecture), dtype=torch.float32, trust_remote_code=False
        )
        saved = json.loads(pieces)
        splitter = PieceSplitter(Tokenizer.from_str(json.dumps(saved["tokenizer"])), saved["limit"])
        return cls(_without_pooler(model), splitter, layers)

    def describe_pieces(self) -> bytes:
        """What `rebuild` takes as `pieces`."""
        tokenizer = json.loads(self.splitter.tokenizer.to_str())
        return json.dumps({"limit": self.splitter.limit, "tokenizer": tokenizer}, sort_keys=True).encode()

    def __getstate__(self) -> dict[str, Any]:
        """The library gives a model hooks that cannot be pickled, so a copy is built afresh."""
        model = self.model.config, self.model.state_dict()
        return {**vars(self), "_modules": {}, "model": model}

    def __setstate__(self, state: dict[str, Any]) -> None:
        config, weights = state.pop("model")
        super().__setstate__(state)
        self.model = _without_pooler(library().AutoModel.from_config(config, trust_remote_code=False))
        self.model.load_state_dict(weights, assign=True)
        self.model.to(next(iter(weights.values())).device).eval()

    @property
    def device(self) -> torch.device:
        return next(self.model.parameters()).device

    def forward(
        self, sentences: Sequence[Sequence[str]], mixed: bool = False
    ) -> Float[Tensor, "token layer width"]:
        """For each sentence, the root's vectors and then each word's, which are the mean of its pieces'.

        `mixed` allows mixed precision.
        """
        split = [self.splitter.split(words) for words in sentences]
        outputs = iter(self._run([window for pieces in split for window in pieces.windows], mixed))
        vectors, firsts, counts, row = [], [], list[int](), 0
        for pieces in split:
            for number, window in enumerate(pieces.windows):
                output = next(outputs)
                if number == 0:
                    vectors.append(output[:1])
                vectors.append(output[window.kept.start : window.kept.stop])
            firsts += [row + rows.start for rows in pieces.tokens]
            counts += map(len, pieces.tokens)
            row += 1 + sum(len(window.kept) for window in pieces.windows)
        first, count = (torch.tensor(column, device=self.device) for column in (firsts, counts))
        token, piece = ragged.expand(count, first)
        of_pieces = torch.cat(vectors).index_select(0, piece).float()
        sums = of_pieces.new_zeros((len(count), *of_pieces.shape[1:])).index_add(0, token, of_pieces)
        return sums / count[:, None, None]

    def _run(self, windows: Sequence[Window], mixed: bool) -> list[Float[Tensor, "piece layer width"]]:
        """Windows of like length go through the transformer together."""
        device, outputs = self.device, dict[int, Tensor]()
        most = _PIECES_A_CALL.get(device.type, _PIECES_A_CALL_ON_A_GPU)
        lengths = [len(window.ids) for window in windows]
        padding = getattr(self.model.config, "pad_token_id", None) or 0
        mixed = mixed and has_bfloat16(device)
        for group in ragged.group_by_length(lengths, range(len(windows)), most):
            longest = lengths[group[-1]]
            rows = [windows[i].ids + [padding] * (longest - lengths[i]) for i in group]
            sizes = torch.tensor([lengths[i] for i in group], device=device)
            mask = torch.arange(longest, device=device) < sizes[:, None]
            with torch.autocast(device.type, torch.bfloat16) if mixed else nullcontext():
                states = self.model(
                    input_ids=torch.tensor(rows, device=device),
                    attention_mask=mask.long(),
                    output_hidden_states=True,
                ).hidden_states
            outputs.update(zip(group, torch.stack([states[i] for i in self.layers], 2), strict=True))
        return [outputs[i] for i in range(len(windows))]


def look_up(name: str, depths: Sequence[float]) -> tuple[dict[str, Any], list[int]]:
    """An encoder's architecture, cut after the deepest of `depths`, and the layers at those depths.

    A depth is a share of the encoder's layers, so that one setting suits encoders of any size.
    """
    with _opening(name) as (transformers, path):
        config = transformers.AutoConfig.from_pretrained(path, trust_remote_code=False)
        if config.is_encoder_decoder or not hasattr(config, "num_hidden_layers"):
            raise ValueError(f"a {config.model_type} model is not a text encoder")
    layers = sorted({round(depth * config.num_hidden_layers) for depth in depths})
    config.num_hidden_layers = max(1, layers[-1])
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[: config.num_hidden_layers]
    architecture = json.loads(config.to_json_string(use_diff=False))
    for key in ("_name_or_path", "auto_map", "transformers_version"):
        architecture.pop(key, None)
    return architecture, layers


def width_of(architecture: Mapping[str, Any]) -> int:
    return _config(architecture).hidden_size


def library() -> ModuleType:
    try:
        import transformers
    except ImportError as error:
        raise UserError(
            f"a pretrained encoder needs transformers ({error}); in tagstruct's folder, "
            'run: pip install ".[neural]"'
        ) from error
    return transformers


@contextmanager
def _opening(name: str) -> Iterator[tuple[ModuleType, str]]:
    """The library and the path. It is kept from listing the weights that we cut off on purpose."""
    transformers = library()
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    hook = transformers.logging.set_tqdm_hook(_as_our_bars)
    try:
        yield transformers, os.path.expanduser(name)
    except Exception as error:  # The hub, its HTTP client and each file format have errors of their own.
        cause = " ".join(str(error).split()).partition(". ")[0][:200]
        raise UserError(
            f"cannot load the encoder {name!r} ({cause}); encoder.name must be a folder, "
            "or the name of a model on huggingface.co, which must then be within reach"
        ) from error
    finally:
        transformers.logging.set_verbosity(verbosity)
        transformers.logging.set_tqdm_hook(hook)


def _as_our_bars(make: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """A progress bar shows on a terminal only, and leaves no line behind."""
    return make(*arguments, **options | {"disable": None, "leave": False})


def _config(architecture: Mapping[str, Any]) -> Any:
    """Only a `model_type` that the library itself implements is accepted.

    Keys that could name code to fetch, such as an attention kernel on the hub, are left out.
    """
    plain = {key: value for key, value in architecture.items() if "implementation" not in key}
    return library().AutoConfig.for_model(**plain)


def _window(architecture: Mapping[str, Any]) -> int:
    positions = architecture.get("max_position_embeddings") or 0
    return min(_LONGEST_WINDOW, positions - _RESERVED_POSITIONS) if positions > 0 else _LONGEST_WINDOW


def _without_pooler(model: nn.Module) -> nn.Module:
    """Its output is never used, and many checkpoints lack its weights, which would then be random."""
    if getattr(model, "pooler", None) is not None and not hasattr(model, "pooler_activation"):
        model.pooler = None  # type: ignore[assignment]
    return model
