"""The guarantee behind `keep_arcs` and `keep_brackets`: what was given is in the result.

The components steer their charts towards it, but a chart cannot hold a crossing arc, an unknown label or
a phrase that the treebank never had. So whatever is still missing from a parse is put there afterwards.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from operator import eq, mul

import torch

from tagstruct.charts import Eisner, SpanningTree
from tagstruct.errors import UserError
from tagstruct.grammar import extract
from tagstruct.grammar.derivation import Derivation
from tagstruct.pipeline.analysis import Analysis
from tagstruct.pipeline.component import Request
from tagstruct.pipeline.formalisms import Formalism
from tagstruct.pipeline.given import given_brackets, given_heads, given_relations, is_constrained
from tagstruct.pipeline.pipeline import ModelSpec
from tagstruct.pipeline.result import FUNCTIONS, Result, with_analyses
from tagstruct.text.tokens import Span
from tagstruct.treebank import Sentence
from tagstruct.treebank.formats.conll import place_of_word, word_on_a_cycle
from tagstruct.treebank.sentence import NO_HEAD, TOP, UNKNOWN, Bracket
from tagstruct.treebank.trees import phrase_spans, tree_of

_ANY_RELATION = "dep"


def refuse_impossible(sentence: Sentence, where: str, request: Request, formalism: Formalism) -> None:
    """Brackets always agree with each other, since they come as a tree."""

    def refuse(word: int, cause: str) -> UserError:
        return UserError(f"{place_of_word(sentence, word) or where}: {cause}")

    heads, n = given_heads(sentence, request), len(sentence.words)
    if sentence.tree and not request.keep_brackets and not sentence.heads:
        raise refuse(1, "arcs are to be kept, but this is a bracketed tree; keep its brackets, or give CoNLL")
    if sentence.heads and not request.keep_arcs and not sentence.tree:
        raise refuse(1, "brackets are to be kept, but this is a table; keep its arcs, or give trees")
    if sentence.tree and sentence.heads and request.keep_arcs and request.keep_brackets:
        raise refuse(1, "keep either its arcs or its brackets")
    if sentence.tree and len(sentence.tree.leaves()) != n:
        raise refuse(1, "its tree does not have a leaf for each word")
    if len(given_relations(sentence, request)) != n:
        raise refuse(1, "give a relation or None for each word")
    if len(heads) != n or not all(isinstance(head, int) and NO_HEAD <= head <= n for head in heads):
        raise refuse(1, f"give a head from 0 to {n}, or None, for each word")
    if word := word_on_a_cycle(heads):
        raise refuse(word, f"the heads form a cycle through word {word}")
    roots = [m for m, head in enumerate(heads, 1) if head == 0]
    if formalism.single_root and len(roots) > 1:
        raise refuse(roots[1], f"words {roots[0]} and {roots[1]} are both roots, and this model has one root")
    needs_projective = formalism.has_phrases and set(heads) != {NO_HEAD}
    if needs_projective and not _holds(_nearest_tree(heads, heads, formalism), heads):
        raise refuse(1, "these arcs would cross, which phrases cannot; use a dependency model")


def imposed(result: Result, request: Request, spec: ModelSpec) -> Result:
    """A parse and its alternatives with all that was given, and otherwise changed as little as can be."""
    if not is_constrained(result.sentence, request):
        return result
    distinct: dict[Hashable, Analysis] = {}
    for parse in (result, *result.alternatives):
        analysis = _imposed(parse, request, spec)
        distinct.setdefault(spec.formalism.tree(analysis), analysis)
    return with_analyses(result, spec.formalism.name, list(distinct.values()))


def with_given_functions(result: Result) -> Result:
    if not (given := result.sentence.functions):
        return result
    return replace(result, _values={**result._values, FUNCTIONS: {**(result._functions or {}), **given}})


def _imposed(result: Result, request: Request, spec: ModelSpec) -> Analysis:
    sentence, analysis = result.sentence, result._analysis
    if brackets := given_brackets(sentence, request):
        return _with_brackets(analysis, brackets, spec.formalism)
    if not _holds(result.heads, heads := given_heads(sentence, request)):
        analysis = _with_heads(analysis, _nearest_tree(result.heads, heads, spec.formalism), spec)
    given = given_relations(sentence, request)
    found = spec.formalism.result(sentence, analysis).relations or (UNKNOWN,) * len(given)
    relations = tuple(label if kept == UNKNOWN else kept for label, kept in zip(found, given, strict=True))
    return analysis if relations == found else analysis._replace(relations=relations)


def _holds(heads: Sequence[int], given: Sequence[int]) -> bool:
    return all(kept in (NO_HEAD, head) for head, kept in zip(heads, given, strict=True))


def _nearest_tree(heads: Sequence[int], given: Sequence[int], formalism: Formalism) -> tuple[int, ...]:
    """The tree with the most given arcs, then the most of `heads`, and then the shortest arcs."""
    n = len(heads)
    places = torch.arange(n + 1, device="cpu")
    scores = (places[:, None] - places).abs().double() / -(n * n + 1)
    for arcs, weight in (heads, 1), (given, n + 1):
        scores[:, 1:] += weight * (places[:, None] == places.new_tensor(arcs))
    chart = Eisner if formalism.has_phrases else SpanningTree
    return tuple(chart(scores[None], [n], formalism.single_root).argmax[0, 1:].tolist())


def _with_heads(analysis: Analysis, heads: tuple[int, ...], spec: ModelSpec) -> Analysis:
    old_heads, derivation = analysis.derivation.heads, replace(analysis.derivation, heads=heads)
    if spec.formalism.has_phrases:
        derivation = derivation.all_at_the_top(spec.inventory.usual_phrase)
    relations = analysis.relations
    if relations:  # A word that becomes the root, or ceases to be, cannot keep its relation.
        of_root = relations[old_heads.index(0)]
        relations = tuple(
            relation if (old == 0) == (new == 0) else of_root if new == 0 else _ANY_RELATION
            for relation, old, new in zip(relations, old_heads, heads, strict=True)
        )
    return _changed(analysis._replace(relations=relations), derivation)


def _with_brackets(analysis: Analysis, given: list[Bracket], formalism: Formalism) -> Analysis:
    assert formalism.rules
    old = analysis.derivation
    found = phrase_spans(old.to_tree())
    phrases = _merged(found, given)
    if phrases == found:
        return analysis
    tree = tree_of(TOP, list(zip(old.words, old.tags, strict=True)), phrases)
    chances = analysis.phrase_probabilities
    analysis = analysis._replace(phrase_probabilities=chances and {**chances, **dict.fromkeys(given, 1.0)})
    return _changed(analysis, extract(tree, formalism.rules, formalism.regular_adjunction))


def _merged(found: list[Bracket], given: list[Bracket]) -> list[Bracket]:
    """The given phrases, and those found that neither cross one nor give its words another label."""
    wanted, labels = _by_span(given), _by_span(found)
    for start, end in list(labels):
        if any(start < a < end < b or a < start < b < end for a, b in wanted):
            del labels[start, end]
    for span, chain in wanted.items():
        offered = iter(labels.get(span, ()))
        if not all(any(label in (UNKNOWN, other) for other in offered) for label in chain):
            labels[span] = [_likeliest_label(span, found) if label == UNKNOWN else label for label in chain]
    spans = sorted(labels, key=lambda span: (span[0], -span[1]))
    return [(label, *span) for span in spans for label in labels[span]]


def _by_span(phrases: list[Bracket]) -> dict[Span, list[str]]:
    labels = defaultdict(list)
    for label, start, end in phrases:
        labels[start, end].append(label)
    return dict(labels)


def _likeliest_label(span: Span, found: list[Bracket]) -> str:
    """That of the phrase which shares the greatest part of its words with the span."""

    def overlap(phrase: Bracket) -> float:
        starts, ends = (span[0], phrase[1]), (span[1], phrase[2])
        return (min(ends) - max(starts)) / (max(ends) - min(starts))

    return max(found, key=overlap, default=("X",))[0]


def _changed(analysis: Analysis, derivation: Derivation) -> Analysis:
    """The model has no probability for a tree that it did not find, nor for the arcs that were moved."""
    stays = list(map(eq, analysis.derivation.heads, derivation.heads))
    of_heads, of_relations = (
        chances and tuple(map(mul, chances, stays))
        for chances in (analysis.probabilities, analysis.relation_probabilities)
    )
    return analysis._replace(
        derivation=derivation,
        log_probability=None,
        probabilities=of_heads,
        relation_probabilities=of_relations,
    )
