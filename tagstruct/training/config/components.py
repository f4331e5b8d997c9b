"""The lines of `model.components`, each with what it takes from its section of the config."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any

from tagstruct.errors import UserError
from tagstruct.models.storage import NAME
from tagstruct.pipeline.formalisms import FORMALISMS
from tagstruct.training.config.schema import BySize, Config
from tagstruct.treebank.formats.columns import learned_column

SCHEDULE = "passes", "batch_tokens", "folds", "optimizer"
_IN_A_NETWORK = "tagger", "pruner", "model"  # With an encoder, the lines of these sections join its group.


@dataclass
class ComponentConfig:
    """docs/config.md has the keys, and any others are its `options`.

    Attributes:
        homes: For each key of its schedule, the key of the config from which the value comes.
    """

    name: str
    type: str | None = None
    _target_: str | None = None
    settings: str = "tagger"
    before: str | None = None
    scorer: dict[str, Any] | None = None
    group: str | None = None
    passes: BySize = None
    batch_tokens: BySize = None
    folds: BySize = None
    optimizer: Any = None
    lr: float | None = None
    cost: float = 1.0
    joins_at: float = 0.0
    options: dict[str, Any] = field(default_factory=dict)
    homes: dict[str, str] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return f"model.components.{self.name}"


def component_configs(config: Config) -> list[ComponentConfig]:
    """In order. Null lines and those not wanted are left out."""
    keys, sections = (
        {key.name for key in fields(ComponentConfig)} - {"name", "options", "homes"},
        _sections(config),
    )
    lines, of_a_network = [], {"group": "network", "scorer": config.encoder.get("scorer"), "cost": 0.0}
    for name, given in (config.model.components | _for_columns(config)).items():
        if given is None:
            continue
        if not NAME.fullmatch(str(name)) or not isinstance(given, dict):
            raise UserError(f"model.components.{name} needs a plain name, and keys such as {{type: tagger}}")
        is_in_a_network = "scorer" in config.encoder and given.get("settings", "tagger") in _IN_A_NETWORK
        given = (of_a_network if is_in_a_network else {}) | given
        when = given.pop("when", True)
        if when not in (True, False, None, *FORMALISMS):
            raise UserError(
                f"model.components.{name}.when must be true, false, phrases or dependencies, not {when}"
            )
        if when in (True, config.model.formalism):
            options = {key: value for key, value in given.items() if key not in keys}
            lines.append(
                ComponentConfig(name, **{key: given[key] for key in keys & set(given)}, options=options)
            )
            _fill_in(lines[-1], sections)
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


def _sections(config: Config) -> dict[str, dict[str, tuple[str, Any]]]:
    """For each section that has a schedule, the home and the value of each of the schedule's keys."""
    values = asdict(config)
    values |= {f"rerank.{name}": section for name, section in config.rerank.items()}
    sections = {
        name: {"folds": ("", 0), "optimizer": ("tagger.optimizer", config.tagger.optimizer)}
        | {key: (f"{name}.{key}", section[key]) for key in SCHEDULE if key in section}
        for name, section in values.items()
        if isinstance(section, dict) and "passes" in section
    }
    sections["model"]["optimizer"] = "optimizer", config.optimizer
    return sections


def _fill_in(line: ComponentConfig, sections: dict[str, dict[str, tuple[str, Any]]]) -> None:
    if line.settings not in list(sections):
        raise UserError(f"{line.key}.settings must be {' or '.join(sections)}, not {line.settings}")
    for key, (home, value) in sections[line.settings].items():
        given = getattr(line, key)
        if isinstance(given, dict) and isinstance(value, dict) and "_target_" not in given:
            given = value | given  # It changes some keys of the section's optimizer.
        line.homes[key] = home if given is None else f"{line.key}.{key}"
        setattr(line, key, value if given is None else given)
