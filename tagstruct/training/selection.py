"""What suits a treebank: its head rules, and the components and templates that it gives work."""

import re
from collections.abc import Sequence, Set
from functools import partial
from pkgutil import resolve_name

from tagstruct.components import COMPONENTS
from tagstruct.errors import UserError
from tagstruct.features.lexicon import INPUTS, Lexicon
from tagstruct.grammar import HeadRules
from tagstruct.grammar.induction import induce_heads, suitable_heads
from tagstruct.pipeline.pipeline import ComponentSpec
from tagstruct.text.tokeniser import Tokeniser
from tagstruct.training.config.recipe import Recipe
from tagstruct.training.sampling import learns_from
from tagstruct.treebank import Sentence
from tagstruct.treebank.corpora import Splits
from tagstruct.treebank.sentence import OTHER_COLUMNS

_NEEDLESS_IF_GIVEN = frozenset({"stems", *OTHER_COLUMNS})
_AFTER_A_DOT = re.compile(r"\.(\w+|\{[^{}]*\})")


def components_for(
    recipe: Recipe, sentences: Sequence[Sentence], lexicon: Lexicon, has_phrases: bool
) -> dict[str, ComponentSpec]:
    """The components that have something to learn from this treebank, with their options for it.

    A line of templates that names an attribute of a component which is left out is left out with it.
    """
    makers, learned_from = {}, {}
    for name, component in recipe.components.items():
        if recipe.given_tags and component.type.gives & _NEEDLESS_IF_GIVEN:
            continue
        learned_from[name] = [sentence for sentence in sentences if learns_from(component, sentence)]
        if component.builds_phrases and not has_phrases:
            continue
        if (options := component.type.options_for(learned_from[name], component.make.keywords)) is not None:
            makers[name] = partial(component.type, **options)
    absent = _optional_attributes(recipe) - set(lexicon.names)
    absent -= {attribute for name in makers for attribute in recipe.components[name].type.attributes}
    components = {}
    for name, make in makers.items():
        scorer = recipe.components[name].scorer
        if scorer and hasattr(scorer.func, "options_for"):
            scorer = partial(scorer.func, **scorer.func.options_for(learned_from[name], scorer.keywords))
        if scorer and recipe.components[name].has_templates:
            scorer = _without(absent, scorer)
        components[name] = ComponentSpec(make, scorer)
    _refuse_unused_corpora(sentences, [spec for spec in components.values() if _predicts(spec)])
    return components


def _predicts(component: ComponentSpec) -> bool:
    return "vectors" not in component.type.gives and bool(component.scorer or component.type.gives)


def _refuse_unused_corpora(sentences: Sequence[Sentence], components: Sequence[ComponentSpec]) -> None:
    for corpus, sentence in {s._corpus: s for s in sentences if s._is_aside}.items():
        learners = [spec for spec in components if spec.learns_from(sentence)]
        if not any(sentence._is_only_text or not issubclass(spec.type, Tokeniser) for spec in learners):
            raise UserError(
                f"nothing in this model can learn from data.more.{corpus}; for several layers, give the "
                "dependencies as data.train, with model=biaffine and an encoder"
            )


def _optional_attributes(recipe: Recipe) -> set[str]:
    """Those that templates may name though nothing gives them. Any other is taken for a typo."""
    kinds = [component.type for component in recipe.components.values()]
    kinds += [kind for kind in map(resolve_name, COMPONENTS.values()) if kind.gives & _NEEDLESS_IF_GIVEN]
    return {*INPUTS, *(attribute for kind in kinds for attribute in kind.attributes)}


def _without(absent: Set[str], linear: partial) -> partial:
    def is_usable(line: str) -> bool:
        return absent.isdisjoint(re.findall(r"\w+", " ".join(_AFTER_A_DOT.findall(line))))

    templates = linear.keywords["templates"]
    return partial(linear, templates={part: list(filter(is_usable, templates[part])) for part in templates})


def head_rules_for(heads: str, splits: Splits) -> HeadRules | None:
    """For the treebank's trees, or else for those of another corpus."""
    bracketed = [sentence for sentence in splits.train if sentence.tree]
    if not bracketed:
        return None
    trees = [sentence.tree for sentence in bracketed if not sentence.is_partial]
    if not trees:
        raise UserError(
            "every training tree has a phrase _, and so is partial; the grammar needs some whole ones"
        )
    if heads == "induced":
        return induce_heads(trees)
    return suitable_heads(HeadRules.collins(), trees) if heads == "collins" else HeadRules.load(heads)
