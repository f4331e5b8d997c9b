"""The lines of `model.components`, each with what it takes from its section of the config."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from tagstruct.errors import UserError
from tagstruct.models.storage import NAME
from tagstruct.pipeline.formalisms import FORMALISMS
from tagstruct.training.config.schema import Config, Section
from tagstruct.treebank.formats.columns import learned_column

SCHEDULE = "passes", "batch_tokens", "folds", "optimizer"
_DEFAULT_SECTION = "tagger"
_IN_A_NETWORK = "tagger", "pruner", "model"  # With an encoder, the lines of these sections join its group.


class Setting(NamedTuple):
    """A value, and the key of the config that is its home."""

    key: str
    value: Any


@dataclass(frozen=True)
class ComponentConfig:
    """docs/config.md has the keys, and any others are its `options`."""

    name: str
    type: str | None = None
    _target_: str | None = None
    settings: str = _DEFAULT_SECTION
    before: str | None = None
    scorer: dict[str, Any] | None = None
    group: str | None = None
    lr: float | None = None
    cost: float = 1.0
    joins_at: float = 0.0
    options: dict[str, Any] = field(default_factory=dict)
    schedule: dict[str, Setting] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return f"model.components.{self.name}"


_KEYS = {key.name for key in fields(ComponentConfig)} - {"name", "options", "schedule"}


def component_configs(config: Config) -> list[ComponentConfig]:
    """In order. Null lines and those not wanted are left out."""
    lines, of_a_network = [], {"group": "network", "scorer": config.encoder.get("scorer"), "cost": 0.0}
    for name, given in (config.model.components | _for_columns(config)).items():
        if given is None:
            continue
        if not NAME.fullmatch(str(name)) or not isinstance(given, dict):
            raise UserError(f"model.components.{name} needs a plain name, and keys such as {{type: tagger}}")
        is_in_a_network = (
            "scorer" in config.encoder and given.get("settings", _DEFAULT_SECTION) in _IN_A_NETWORK
        )
        given = (of_a_network if is_in_a_network else {}) | given
        when = given.pop("when", True)
        if when not in (True, False, None, *FORMALISMS):
            raise UserError(
                f"model.components.{name}.when must be true, false, phrases or dependencies, not {when}"
            )
        if when in (True, config.model.formalism):
            schedule = _schedule(config, f"model.components.{name}", given)
            ours = {key: value for key, value in given.items() if key in _KEYS}
            options = {key: value for key, value in given.items() if key not in (*_KEYS, *SCHEDULE)}
            lines.append(ComponentConfig(name, **ours, options=options, schedule=schedule))
    for line in [line for line in lines if line.before]:
        lines.remove(line)
        places = [place for place, other in enumerate(lines) if line.before in (other.name, other.group)]
        if not places:
            names = ", ".join(other.name for other in lines)
            raise UserError(f"{line.key}.before must be one of {names}, not {line.before}")
        lines.insert(places[0], line)
    return lines


def _for_columns(config: Config) -> dict[str, dict[str, Any]]:
    """A labeller for each column that only a corpus under `data.more` teaches."""
    columns = [learned_column(keys.get("columns") or ()) for keys in config.more().values()]
    main = learned_column(config.data.get("columns") or ())
    names = [name for name in columns if name not in (None, main, *config.model.components)]
    if names and not config.encoder:
        raise UserError("several layers share one encoder; add encoder=compact, or encoder=pretrained")
    return {str(name): {"type": "chain", "layer": name, "optional": True, "before": "full"} for name in names}


def _schedule(config: Config, line_key: str, line: dict[str, Any]) -> dict[str, Setting]:
    """That of the line's section, but for any of its keys that the line has itself."""
    sections = {name: vars(section) for name, section in vars(config).items() if isinstance(section, Section)}
    others = {"stack": config.stack, **{f"rerank.{name}": keys for name, keys in config.rerank.items()}}
    sections |= {name: keys for name, keys in others.items() if isinstance(keys, dict) and "passes" in keys}
    name = line.get("settings", _DEFAULT_SECTION)
    if name not in list(sections):
        raise UserError(f"{line_key}.settings must be {' or '.join(sections)}, not {name}")

    schedule = {key: Setting(f"{name}.{key}", sections[name].get(key, 0)) for key in SCHEDULE}
    if name == "model":
        schedule["optimizer"] = Setting("optimizer", config.optimizer)
    elif "optimizer" not in sections[name]:
        schedule["optimizer"] = Setting("tagger.optimizer", config.tagger.optimizer)
    for key in SCHEDULE:
        if (value := line.get(key)) is not None:
            is_partial = key == "optimizer" and isinstance(value, dict) and "_target_" not in value
            schedule[key] = Setting(f"{line_key}.{key}", schedule[key].value | value if is_partial else value)
    return schedule
