"""Which of a recipe's components and templates a treebank gives any work."""

import re
from collections.abc import Collection, Sequence
from functools import partial

from tagstruct.features.lexicon import ATTRIBUTES
from tagstruct.pipeline.analysis import COLUMNS
from tagstruct.pipeline.pipeline import ComponentSpec
from tagstruct.pipeline.scorer import Linear
from tagstruct.training.recipe import Recipe
from tagstruct.treebank import Sentence

_FOR_PREDICTED_COLUMNS = frozenset({"stems", *COLUMNS})
_NAME = re.compile(r"\w+")


def components_for(recipe: Recipe, sentences: Sequence[Sentence]) -> dict[str, ComponentSpec]:
    """The components that have something to learn from this treebank, with their options for it.

    A line of templates that names an attribute of a component which is left out is left out with it.
    """
    components: dict[str, ComponentSpec] = {}
    present, absent = set(ATTRIBUTES), set[str]()
    for name, component in recipe.components.items():
        is_given = recipe.given_tags and component.type.gives & _FOR_PREDICTED_COLUMNS
        options = None if is_given else component.type.options_for(sentences, component.make.keywords)
        if options is None:
            absent.update(component.type.attributes)
            continue
        scorer = component.scorer
        if scorer and hasattr(scorer.func, "options_for"):
            scorer = partial(scorer.func, **scorer.func.options_for(sentences, scorer.keywords))
        if scorer and scorer.func is Linear:
            scorer = _without(absent - present, scorer)
        components[name] = ComponentSpec(partial(component.type, **options), scorer)
        present.update(component.type.attributes)
    return components


def _without(attributes: Collection[str], linear: partial) -> partial:
    templates = {
        part: [line for line in lines if not any(name in attributes for name in _NAME.findall(line))]
        for part, lines in linear.keywords["templates"].items()
    }
    return partial(linear, templates=templates)
