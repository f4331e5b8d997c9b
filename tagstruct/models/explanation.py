"""Why a parser chose an analysis: the features of each decision, by name.

A model keeps only hashes. Names come from running the attributes and the templates again on the sentence.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.errors import UserError
from tagstruct.features import LinearScorer
from tagstruct.features.hashing import previous_with_tag, tokens_between
from tagstruct.features.parts import TOKEN, Table
from tagstruct.features.templates import BETWEEN
from tagstruct.grammar.derivation import Kind
from tagstruct.grammar.drawing import draw_arcs, draw_spines
from tagstruct.models.long_lines import WHOLE_WORDS
from tagstruct.models.naming import Names
from tagstruct.models.parser import Parser
from tagstruct.pipeline import Column
from tagstruct.pipeline.component import Request
from tagstruct.pipeline.given import imposing, is_constrained
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.pipeline.problem import Problem
from tagstruct.pipeline.protocols import Explains
from tagstruct.pipeline.result import Result
from tagstruct.treebank import Sentence
from tagstruct.treebank.formats.columns import format_columns

_HOW = {
    Kind.SISTER: "sister-adjoins to",
    Kind.OPEN: "regular-adjoins to",
    Kind.JOIN: "joins the copy of",
}

_PRIOR = "the log-probability from earlier components, times its weight"


class Feature(NamedTuple):
    """A template filled in, such as `head.word=eats + mod.tag=NN`, with its type of part and its weight."""

    part: str
    name: str
    weight: float


class Decision(NamedTuple):
    """The spine or the attachment of the word at `position`, counted from 1, with the heaviest feature first.

    An attachment has the features of every part in which the word is the modifier.
    """

    position: int
    description: str
    features: tuple[Feature, ...]

    @property
    def score(self) -> float:
        return sum(feature.weight for feature in self.features)

    def lines(self, top: int) -> list[str]:
        heading = f"{self.description}  (score {self.score:+.2f} from {len(self.features)} features)"
        return [heading, *(f"  {weight:+7.3f}  {part}: {name}" for part, name, weight in self.features[:top])]


@dataclass(frozen=True, repr=False)
class Explanation:
    """A parse and its decisions, whose scores add up to the parse's. It prints as `text()`.

    With a `rival`, each of the two has only the features that the other lacks.
    """

    result: Result
    decisions: tuple[Decision, ...]
    rival: "Explanation | None" = None

    @property
    def score(self) -> float:
        return sum(decision.score for decision in self.decisions)

    @property
    def drawing(self) -> str:
        result = self.result
        if result.derivation:
            return draw_spines(result.derivation)
        if not result.heads:
            notes = [f"# {comment}" for comment in result._output().comments]
            return format_columns(list(filter(None, (result.words, _labels(result)))), notes)
        return draw_arcs(result.words, result.tags, result.heads, result.relations)

    def text(self, top: int = 5) -> str:
        """The drawing, then each decision with its `top` heaviest features."""
        lines = [self.drawing]
        if self.rival:
            lead = self.score - self.rival.score  # A reranker chooses by more than the score.
            verdict = (
                f"{lead:.2f} less" if lead >= 0 else f"{-lead:.2f} more, but the search did not choose it"
            )
            lines += [f"The rival scores {verdict}:", self.rival.drawing]
            for chosen, other in zip(self.decisions, self.rival.decisions, strict=True):
                lines += *chosen.lines(top), "In the rival, " + "\n".join(other.lines(top)), ""
            return "\n".join(lines).rstrip()
        lines += [line for decision in self.decisions for line in decision.lines(top)]
        if not self.decisions:
            lines.append("This is a fallback, pieced or a last resort, so the full model did not choose it.")
        return "\n".join(lines)

    __repr__ = text


@torch.no_grad()
def explain(
    parser: Parser,
    sentence: Sentence | Sequence[str],
    *,
    keep_tags: bool = False,
    setting: str = "accurate",
    against: bool = False,
) -> Explanation:
    """Parse one sentence, as `Parser.parse` does, and name the full model's features of the result.

    `against` sets it beside a rival: the best parse with the sentence's own heads or brackets, if it has
    any, and otherwise the runner-up.
    """
    [result] = parser.parse([sentence], keep_tags=keep_tags, threads=1, setting=setting)
    if not 0 < len(result.words) <= WHOLE_WORDS:
        raise UserError(f"A sentence to explain needs 1 to {WHOLE_WORDS} words, not {len(result.words):,}.")
    pipeline = parser._pipeline
    name, last = pipeline.last
    if not isinstance(last, Explains):
        if pipeline.has_networks:
            raise UserError("A network has no features to name; explain is for linear models.")
        raise UserError(
            f"To be explained, the component '{name}' must define `decisions` and `structures`, "
            "as `Explains` in tagstruct/pipeline/protocols.py describes."
        )
    pruning, formalism = pipeline.spec.prunings[setting], pipeline.spec.formalism
    for wider in (pruning, pruning.widened(), pruning.widened().widened())[: 2 + against]:
        request = Request(wider, keep_tags)
        batch = pipeline.annotate(pipeline.batch([result.sentence], keep_tags), request, until=name)
        problem = last.decisions(batch, request)
        if not problem.scorer.has_templates:
            raise UserError("Only the linear scorer has features to name, and this model has another.")
        used = problem.best(problem.scores())
        if not used.any() or result.fallback:
            continue
        names = Names(pipeline, problem, last.roles, keep_tags)
        if not against:
            return _explained(result, problem, used, names)
        request = request._replace(keep_arcs=pipeline.parses, keep_brackets=formalism.has_phrases)
        imposing.refuse_impossible(result.sentence, "The rival", request, formalism)
        (best, used), *others = (
            (replace(result, _values={last.layers[-1].name: value}), parts)
            for parts, value in last.structures(problem, request)
        )
        if is_constrained(result.sentence, request) and _agrees(best, request, pipeline):
            raise UserError(
                "The best parse has all that the rival was to have, so there is nothing to compare."
            )
        for rival, parts in others:
            if rival.layers != best.layers and _agrees(rival, request, pipeline):
                first, other = (
                    _explained(best, problem, used, names),
                    _explained(rival, problem, parts, names),
                )
                return replace(_without(first, other), rival=_without(other, first))
    if against:
        raise UserError("There is no such rival in the chart: the pruner or the grammar rules it out.")
    return Explanation(result, ())


def _agrees(result: Result, request: Request, pipeline: Pipeline) -> bool:
    return not pipeline.parses or imposing.imposed(result, request, pipeline.spec) == result


def _explained(result: Result, problem: Problem, used: Tensor, names: Names) -> Explanation:
    features: dict[tuple[int, bool], list[Feature]] = defaultdict(list)
    for position, attaches, feature in _features(problem, used, names):
        if not result.heads:
            features[position, False].append(feature)
        elif position and (attaches or result.derivation):  # `mst2` chooses no spines.
            features[position, attaches].append(feature)
    for position in () if result.heads else _all_words(problem):  # So that a rival has the same decisions.
        features[position, False] += []
    decisions = (
        Decision(m, _describe(result, m, attaches), tuple(sorted(found, key=lambda f: -abs(f.weight))))
        for (m, attaches), found in sorted(features.items())
    )
    return Explanation(result, tuple(decisions))


def _all_words(problem: Problem) -> set[int]:
    return {word for table in problem.parts.values() for word, _ in _decisions_of(table)}


def _without(first: Explanation, other: Explanation) -> Explanation:
    """The decisions in which the two differ, with the features that only the first has."""
    pairs = [
        (Counter(a.features), Counter(b.features), a)
        for a, b in zip(first.decisions, other.decisions, strict=True)
    ]
    decisions = (decision._replace(features=tuple((a - b).elements())) for a, b, decision in pairs if a != b)
    return replace(first, decisions=tuple(decisions))


def _labels(result: Result) -> Sequence[str]:
    """Those of the last layer, if it has one for each word."""
    layer = result._layers[-1]
    return layer.value(result) if isinstance(layer, Column) else ()


def _describe(result: Result, m: int, attaches: bool) -> str:
    def word(position: int) -> str:
        return f"{result.words[position - 1]} [{position}]"

    if not m:
        return "the parts that have no word"
    if not result.heads:
        return f"{word(m)} has the label {labels[m - 1]}" if (labels := _labels(result)) else word(m)
    derivation, head = result.derivation, result.heads[m - 1]
    if derivation and not attaches:
        return f"{word(m)} has the spine {'-'.join([result.tags[m - 1], *derivation.spines[m - 1]])}"
    if head == 0:
        return f"{word(m)} attaches to the root"
    if derivation:
        level = derivation.spines[head - 1][derivation.levels[m - 1]]
        return f"{word(m)} {_HOW[derivation.kinds[m - 1]]} the {level} of {word(head)}"
    return f"{word(m)} attaches to {word(head)}" + (
        f" as {result.relations[m - 1]}" if result.relations else ""
    )


def _features(problem: Problem, used: Tensor, names: Names) -> Iterator[tuple[int, bool, Feature]]:
    """Each feature of the parts that are `used`, with its word and whether it is about an attachment."""
    scorer, tokens = problem.scorer.module, problem.batch.tokens
    assert isinstance(scorer, LinearScorer)
    rows = {name: ragged.where(flags) for name, flags in problem.by_type(used).items()}
    parts = {name: _take(table, rows[name]) for name, table in problem.parts.items()}
    for name, templates, ids, part in scorer.features(tokens, parts):
        table = _take(parts[name], part)
        if any(atom.role == BETWEEN for atom in templates[0]):
            ends = parts[name]["head"], parts[name]["mod"]
            table[BETWEEN] = tokens_between(*ends, previous_with_tag(tokens))[1]
        texts = {atom: names.of(name, atom, table[atom.role]) for atom in set().union(*templates)}
        weights = scorer.bag.weight[ids.long(), 0].tolist()
        for row, decision in enumerate(_decisions_of(table)):
            for template, weight in zip(templates, weights[row], strict=True):
                filled_in = " + ".join(f"{atom}={texts[atom][row]}" for atom in template)
                yield *decision, Feature(name, filled_in, weight)
    if problem.prior is not None:
        for name, prior in problem.by_type(problem.prior).items():
            for decision, weight in zip(_decisions_of(parts[name]), prior[rows[name]].tolist(), strict=True):
                if weight:
                    yield *decision, Feature(name, _PRIOR, weight)


def _take(table: Table, rows: Tensor) -> dict[str, Tensor]:
    return {role: column[rows] for role, column in table.items()}


def _decisions_of(parts: Table) -> list[tuple[int, bool]]:
    """A part with a modifier is about that word's attachment, and any other about its token's spine."""
    attaches = "mod" in parts
    return [(word, attaches) for word in parts["mod" if attaches else TOKEN].tolist()]
