"""What one job needs to know about the sweep that it is part of."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from hydra.conf import HydraConf
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override

from tagstruct.training.cache import fingerprint

_ENTRY = "entry"  # An entry of the league has a folder of its own, even if it runs alone.
_LONGEST_NAME = 120  # In bytes, and well within what file systems allow.


@dataclass(frozen=True)
class Place:
    """A job's place in a sweep.

    Attributes:
        name: The settings that tell it from the other jobs. Empty if nothing varies.
        floor: The least `pruner.alpha` of any job, unless the command sets `pruner.floor`.
    """

    name: str
    floor: float | None = None

    @classmethod
    def of(cls, hydra: HydraConf, settings: Sequence[str]) -> "Place":
        """`settings` are the whole command's, and `hydra` is this job's."""
        declared = [f"{key}={value}" for key, value in (hydra.sweeper.get("params") or {}).items()]
        every = {override.key_or_group: override for override in _parsed([*declared, *settings])}
        varied = {key for key, override in every.items() if override.is_sweep_override() or key == _ENTRY}
        of_job = _parsed(hydra.overrides.task)
        telling = [str(override.input_line) for override in of_job if override.key_or_group in varied]
        name = ",".join(sorted(setting.lstrip("+").removeprefix("optimizer@") for setting in telling))
        lowered = "pruner.alpha" in varied and "pruner.floor" not in every
        return cls(name, _least(every["pruner.alpha"]) if lowered else None)

    def group(self, sweep: str) -> str:
        """In W&B. If the sweep is over seeds, each other setting has a group of its own."""
        others = without_seed(self.name)
        return f"{sweep}: {others}" if others and others != self.name else sweep

    @property
    def folder(self) -> str:
        """The name itself if it is safe, or else a tidied name with a digest of it."""
        tidy = re.sub(r"[^\w=,.+-]+", "_", self.name).encode()[:_LONGEST_NAME].decode(errors="ignore")
        return tidy if tidy == self.name else f"{tidy}-{fingerprint(self.name)[:6]}"


def without_seed(name: str) -> str:
    return ",".join(setting for setting in name.split(",") if not setting.startswith("seed="))


def _parsed(settings: Sequence[str]) -> list[Override]:
    return OverridesParser.create().parse_overrides(list(settings))


def _least(alpha: Override) -> float | None:
    """A value that is no threshold is left to fail in its own job."""
    values = []
    for value in alpha.sweep_string_iterator() if alpha.is_discrete_sweep() else ():
        with suppress(ValueError):
            values.append(float(value))
    return min((value for value in values if value > 0), default=None)
