"""A model's `ModelSpec` as the JSON of `model.json`, and back."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from functools import partial
from itertools import chain
from pkgutil import resolve_name
from typing import Any

from tagstruct.components import COMPONENTS
from tagstruct.errors import UserError
from tagstruct.features.lexicon import Lexicon
from tagstruct.grammar import HeadRules
from tagstruct.pipeline.candidates import Pruning, Threshold
from tagstruct.pipeline.component import LARGEST
from tagstruct.pipeline.formalisms import FORMALISMS, Formalism
from tagstruct.pipeline.inventory import Inventory
from tagstruct.pipeline.pipeline import ComponentSpec, ModelSpec
from tagstruct.scorers import SCORERS
from tagstruct.text.rule_tokeniser import Tokenisation

Description = dict[str, Any]


def describe(spec: ModelSpec) -> Description:
    rules = (spec.phrases or spec.formalism).rules
    return {
        "components": [
            {
                "name": name,
                **_describe_class(component.make, COMPONENTS),
                "scorer": component.scorer and _describe_class(component.scorer, SCORERS),
            }
            for name, component in spec.components.items()
        ],
        "formalism": spec.formalism.to_dict(),
        "phrases": spec.phrases and spec.phrases.to_dict(),
        "prunings": {
            name: {**pruning.thresholds, "mix": pruning.mix} for name, pruning in spec.prunings.items()
        },
        "tag_column": spec.tag_column,
        "repeats_tags": spec.repeats_tags,
        "columns": spec.columns,
        "tokenisation": asdict(spec.tokenisation),
        "heads": rules and rules.to_dict(),
        "inventory": spec.inventory.to_dict(),
        "lexicon": spec.lexicon.to_dict(),
    }


def _describe_class(make: partial, registry: Mapping[str, str]) -> Description:
    """One of ours goes by its `type`. The name of any other `class` serves only to ask for it."""
    path = f"{make.func.__module__}.{make.func.__qualname__}"
    ours = {known: {"type": name} for name, known in registry.items()}
    return {**ours.get(path, {"class": path}), "options": make.keywords}


def specify(
    description: Description, scorer: Callable[..., Any] | None, classes: Iterable[type]
) -> ModelSpec:
    """A model file never makes us import anything, so the user's `scorer` and `classes` must be given."""
    given = {cls.__name__: cls for cls in classes}  # A class may have moved to another module since.
    saved_scorers = [saved["scorer"] for saved in description["components"] if saved["scorer"]]
    if scorer and not any("class" in saved for saved in saved_scorers):
        raise UserError("it has the linear scorer, and takes no other")

    def resolve(saved: Description, registry: Mapping[str, str], default: Any, remedy: str) -> partial:
        if "class" in saved:
            found = given.get(saved["class"].rpartition(".")[2], default)
            if found is None:
                raise UserError(f"it was trained with {remedy.format(saved['class'])}")
        elif saved["type"] in registry:
            found = resolve_name(registry[saved["type"]])
        else:
            raise UserError(f"it has a part of the unknown type {saved['type']!r}; upgrade tagstruct")
        return partial(found, **saved["options"])

    components = {
        saved["name"]: ComponentSpec(
            resolve(saved, COMPONENTS, None, "the component {}; name that with classes= or --class"),
            saved["scorer"]
            and resolve(
                saved["scorer"], SCORERS, scorer, "the scorer {}; name that with scorer= or --scorer"
            ),
        )
        for saved in description["components"]
    }
    rules = description["heads"] and HeadRules.from_dict(description["heads"])
    phrases = description.get("phrases") and _formalism(rules, **description["phrases"])
    spec = ModelSpec(
        _formalism(None if phrases else rules, **description["formalism"]),
        Inventory(**description["inventory"]),
        Lexicon(**description["lexicon"]),
        components,
        {name: _pruning(**saved) for name, saved in description["prunings"].items()},
        description["tag_column"],
        Tokenisation(**description["tokenisation"]),
        description["repeats_tags"],
        description["columns"],
        phrases,
    )
    _check(spec)
    return spec


def _formalism(rules: HeadRules | None, name: str, **flags: bool) -> Formalism:
    return FORMALISMS[name](rules, **flags)


def _pruning(mix: float, **thresholds: list[Any]) -> Pruning:
    return Pruning({name: Threshold(*pair) for name, pair in thresholds.items()}, mix)


def _check(spec: ModelSpec) -> None:
    """What components and kernels take on trust. A checksum cannot vouch for a file that we did not write.

    The file holds no feature IDs or tables of indices: those are computed from its names.
    """
    lexicon, prunings = spec.lexicon, spec.prunings.values()
    numbers = chain([lexicon.common, lexicon.frequent], lexicon.counts.values())
    texts: Iterable[Any] = chain(lexicon.usual.values(), lexicon.given, lexicon.inputs, spec.columns)
    listed = [tag for readings in lexicon.listed.values() for tag, _, _ in readings if tag]
    texts = chain(texts, (lemma for pairs in lexicon.lemmas.values() for _, lemma in pairs))
    texts = chain(texts, [lexicon.currency], *lexicon.headwords.values())
    thresholds = [threshold for pruning in prunings for threshold in pruning.thresholds.values()]
    sound = {
        "tags, spines or labels": spec.inventory.is_sound(),
        "structure": spec.formalism.suits(spec.inventory) and spec.tag_column in ("tags", "fine_tags"),
        "lexicon": all(isinstance(n, int) for n in numbers) and all(isinstance(text, str) for text in texts),
        "word list": spec.inventory.count_known(listed) == len(listed),
        "prunings": bool(prunings)
        and all(0 <= pruning.mix < LARGEST for pruning in prunings)
        and all(0 < alpha <= 1 and isinstance(cap, int) and 1 <= cap < LARGEST for alpha, cap in thresholds),
    }
    for name, holds in sound.items():
        if not holds:
            raise ValueError(f"it has invalid {name}")
