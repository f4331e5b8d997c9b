"""Why a parser chose an analysis: the features of each decision, by name.

A model keeps only hashes. Names come from running the attributes and the templates again on the sentence.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.errors import UserError
from tagstruct.features.hashing import hash_text, previous_with_tag, shifted, tokens_between
from tagstruct.features.lexicon import Lexicon
from tagstruct.features.parts import TOKEN, Table
from tagstruct.features.spans import span_table
from tagstruct.features.templates import BETWEEN, Atom
from tagstruct.grammar import Kind
from tagstruct.grammar.drawing import draw_arcs, draw_spines
from tagstruct.models.parser import Parser
from tagstruct.models.pieces import WHOLE_WORDS
from tagstruct.pipeline.analysis import BARE, NOTHING, ROOT, Label
from tagstruct.pipeline.component import Request
from tagstruct.pipeline.formalisms import Formalism
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.pipeline.problem import Problem
from tagstruct.pipeline.result import Result
from tagstruct.pipeline.scorer import Linear
from tagstruct.treebank import Sentence

_HOW = {
    Kind.SISTER: "sister-adjoins to",
    Kind.OPEN: "regular-adjoins to",
    Kind.JOIN: "joins the copy of",
}
_WORDINGS = {"direction": ("left", "right"), "kind": tuple(kind.name.lower() for kind in Kind)}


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


@dataclass(frozen=True, repr=False)
class Explanation:
    """A parse and its decisions, whose scores add up to the parse's. It prints as `text()`."""

    result: Result
    decisions: tuple[Decision, ...]

    @property
    def drawing(self) -> str:
        result = self.result
        if result.derivation:
            return draw_spines(result.derivation)
        return draw_arcs(result.words, result.tags, result.heads, result.relations)

    def text(self, top: int = 5) -> str:
        """The drawing, then each decision with its `top` heaviest features."""
        lines = [self.drawing]
        for decision in self.decisions:
            count = len(decision.features)
            lines.append(f"{decision.description}  (score {decision.score:+.2f} from {count} features)")
            lines += [f"  {weight:+7.3f}  {part}: {name}" for part, name, weight in decision.features[:top]]
        if not self.decisions:
            lines.append("This is a fallback, pieced or a last resort, so the full model did not choose it.")
        return "\n".join(lines)

    __repr__ = text


@torch.no_grad()
def explain(
    parser: Parser, sentence: Sentence | Sequence[str], *, keep_tags: bool = False, setting: str = "accurate"
) -> Explanation:
    """Parse one sentence, as `Parser.parse` does, and name the full model's features of the result."""
    [result] = parser.parse([sentence], keep_tags=keep_tags, threads=1, setting=setting)
    if not 0 < len(result.words) <= WHOLE_WORDS:
        raise UserError(f"A sentence to explain needs 1 to {WHOLE_WORDS} words, not {len(result.words):,}.")

    pipeline = parser._pipeline
    name, last = list(pipeline.components.items())[-1]
    pruning = pipeline.spec.prunings[setting]
    features: dict[tuple[int, bool], list[Feature]] = defaultdict(list)
    for request in (Request(pruning, keep_tags), Request(pruning.widened(), keep_tags)):
        batch = pipeline.annotate(pipeline.batch([result.sentence], keep_tags), request, until=name)
        problem = last.decisions(batch, request)
        if not isinstance(problem.scorer, Linear):
            raise UserError("Only the linear scorer has features to name, and this model has another.")
        used = problem.best(problem.scores())
        if used.any() and not result.fallback:
            names = _Names(pipeline, problem, last.roles, keep_tags)
            for position, attaches, feature in _features(problem, used, names):
                # Only the TAG parser chooses spines, and never the root's.
                if position and (attaches or result.derivation):
                    features[position, attaches].append(feature)
            break
    decisions = (
        Decision(m, _describe(result, m, attaches), tuple(sorted(found, key=lambda f: -abs(f.weight))))
        for (m, attaches), found in sorted(features.items())
    )
    return Explanation(result, tuple(decisions))


def _describe(result: Result, m: int, attaches: bool) -> str:
    def word(position: int) -> str:
        return f"{result.words[position - 1]} [{position}]"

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


def _features(problem: Problem, used: Tensor, names: "_Names") -> Iterator[tuple[int, bool, Feature]]:
    """Each feature of the parts that are `used`, with its word and whether it is about an attachment."""
    assert isinstance(problem.scorer, Linear)
    scorer, tokens = problem.scorer.module, problem.batch.tokens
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
                    yield *decision, Feature(name, "the pruner's log-probability, times model.mix", weight)


def _take(table: Table, rows: Tensor) -> dict[str, Tensor]:
    return {role: column[rows] for role, column in table.items()}


def _decisions_of(parts: Table) -> list[tuple[int, bool]]:
    """A part with a modifier is about that word's attachment, and any other about its token's spine."""
    attaches = "mod" in parts
    return [(word, attaches) for word in parts["mod" if attaches else TOKEN].tolist()]


class _Names:
    """The text behind the values of one sentence's attributes. A value that is no text's hash is a number."""

    def __init__(
        self, pipeline: Pipeline, problem: Problem, roles: Mapping[str, Mapping[str, str]], keep_tags: bool
    ) -> None:
        inventory = pipeline.inventory
        texts = {ROOT, BARE, NOTHING}

        class Recorder(Lexicon):
            def attributes(self, *entry: Any) -> list[str]:  # type: ignore[override]
                texts.update(values := super().attributes(*entry))
                return values

        recorder = Recorder(**pipeline.spec.lexicon.to_dict())
        recorder.tokens(problem.batch.sentences, keep_tags, pipeline.chart_device)
        texts.update(tag[:n] for tag in inventory.tags for n in range(len(tag) + 1))
        texts.update(level for spine in inventory.spines for level in spine)
        texts.update(field for label in inventory.labels for field in label if isinstance(field, str))

        self._tokens, self._roles = problem.batch.tokens, roles
        self._texts = {hash_text(text): text or '""' for text in texts}
        self._symbols = {**inventory.symbols, "span": span_table()}
        self._items: Mapping[str, Sequence[str]] = {
            "tag": inventory.tags,
            "spine": ["-".join(spine) or BARE for spine in inventory.spines],
            "label": [_label(label, pipeline.spec.formalism) for label in inventory.labels],
        }

    def of(self, part: str, atom: Atom, rows: Tensor) -> list[str]:
        """The atom's value for each of `rows`, which point at tokens or at symbols."""
        table = self._roles[part].get(atom.role, TOKEN)
        if table != TOKEN:
            return [self._symbol(table, atom.attribute, row) for row in rows.tolist()]
        values = shifted(self._tokens, [atom[1:]])[atom[1:]][rows].tolist()
        return [
            self._value(atom.attribute, value) if 0 <= row + atom.offset < len(self._tokens) else "(outside)"
            for row, value in zip(rows.tolist(), values, strict=True)
        ]

    def _symbol(self, table: str, attribute: str, row: int) -> str:
        if attribute == "distance":
            return f"{self._symbol(table, 'direction', row)}:{self._symbol(table, 'length', row)}"
        if attribute != "id":
            return self._value(attribute, int(self._symbols[table][attribute][row]))
        if table in self._items:
            return self._items[table][row]
        others = [name for name in self._symbols[table] if name not in ("id", "distance")]
        return f"({' '.join(f'{name}={self._symbol(table, name, row)}' for name in others)})"

    def _value(self, attribute: str, value: int) -> str:
        numbered = self._items["spine"] if attribute == "spine" else _WORDINGS.get(attribute, ())
        return numbered[value] if 0 <= value < len(numbered) else self._texts.get(value, str(value))


def _label(label: Label, formalism: Formalism) -> str:
    """Such as `S/VP/NP:left`, `NP/NP/PP:open:right` or `obj:right`."""
    name = formalism.label_name(label)
    kind = "" if label.kind == Kind.SISTER else _WORDINGS["kind"][label.kind]
    return ":".join(filter(None, (name, kind, _WORDINGS["direction"][label.rightward])))
