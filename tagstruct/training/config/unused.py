"""Settings that the user has changed, and that no component of this model reads."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cache
from typing import Any

from omegaconf import OmegaConf

from tagstruct.conf_folder import CONF
from tagstruct.training.config.planning import unread_keys
from tagstruct.training.config.schema import Config, composed

log = logging.getLogger(__name__)


def warn_of_unused(config: Config) -> None:
    """They are not refused, so that one command can sweep over models."""
    unread = unread_keys(config)
    if not unread or not (CONF / f"model/{config.model.name}.yaml").is_file():
        return
    choices = [f"model={config.model.name}", "output=."]
    choices += ["encoder=pretrained"] * bool(config.encoder) + ["rerank=trees"] * bool(config.rerank)
    defaults = _defaults(*choices)
    by_reason: dict[str, list[str]] = {}
    for key, value in _leaves(asdict(config)):
        reasons = [reason for start, reason in unread.items() if f"{key}.".startswith(f"{start}.")]
        if reasons and value is not None and value != defaults.get(key):
            by_reason.setdefault(reasons[0], []).append(key)
    for reason, keys in by_reason.items():
        log.warning("%s: no effect, since %s", ", ".join(keys), reason)


@cache
def _defaults(*choices: str) -> dict[str, Any]:
    return dict(_leaves(OmegaConf.to_container(composed(list(choices)), resolve=True)))


def _leaves(node: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in node.items():
        yield from (
            _leaves(value, f"{prefix}{key}.") if isinstance(value, Mapping) else [(prefix + key, value)]
        )
