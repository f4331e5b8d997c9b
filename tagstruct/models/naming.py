"""The values of attributes in words. A model keeps only their hashes, so the texts are made again."""

from collections.abc import Mapping, Sequence
from typing import Any

from torch import Tensor

from tagstruct.features.hashing import hash_text, shifted
from tagstruct.features.lexicon import Lexicon
from tagstruct.features.parts import TOKEN, Table
from tagstruct.features.spans import KINSHIPS
from tagstruct.features.templates import Atom
from tagstruct.grammar.derivation import Kind
from tagstruct.pipeline.analysis import BARE, NOTHING, ROOT, Label
from tagstruct.pipeline.formalisms import Formalism
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.pipeline.problem import Problem

_UP_TO_TWO = "none", "one", "several"
_WORDINGS = {
    "direction": ("left", "right"),
    "kind": tuple(kind.name.lower() for kind in Kind),
    "length": (
        "0-words",
        "1-word",
        *(f"{n}-words" for n in ("2", "3", "4", "5-to-6", "7-to-10", "11-to-20", "over-20")),
    ),
    "verbs": _UP_TO_TWO,
    "commas": _UP_TO_TWO,
    "conjunctions": ("none", "some"),
    "nesting": ("out-of-brackets", "level", "into-brackets"),
    "guide": KINSHIPS,
    "class": ("other", "verb", "comma", "conjunction"),
    "verbs_around": tuple(f"{left}-before,{right}-after" for left in _UP_TO_TWO for right in _UP_TO_TWO),
}


class Names:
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
        for component in pipeline.components.values():
            texts.update(component.texts(problem.batch))
        texts.update(
            cell for column in (problem.batch.sentences[0].columns or {}).values() for cell in column
        )
        texts.update(tag[:n] for tag in inventory.tags for n in range(len(tag) + 1))
        texts.update(level for spine in inventory.spines for level in spine)
        texts.update(field for label in inventory.labels for field in label if isinstance(field, str))

        self._tokens, self._roles = problem.batch.tokens, roles
        self._texts = {hash_text(text): text.strip() or "(none)" for text in texts}
        self._symbols: Mapping[str, Table] = problem.scorer.schema.symbols  # type: ignore[union-attr,assignment]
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
        if "name" in self._symbols[table]:
            return self._symbol(table, "name", row)
        if table in self._items:
            return self._items[table][row]
        others = [name for name in self._symbols[table] if name not in ("id", "distance", "guide")]
        if not others:
            return str(row)
        return f"({' '.join(f'{name}={self._symbol(table, name, row)}' for name in others)})"

    def _value(self, attribute: str, value: int) -> str:
        if attribute == "frequent" and value == hash_text(""):
            return "(rare)"
        numbered = self._items["spine"] if attribute == "spine" else _WORDINGS.get(attribute, ())
        return numbered[value] if 0 <= value < len(numbered) else self._texts.get(value, str(value))


def _label(label: Label, formalism: Formalism) -> str:
    """Such as `S/VP/NP:left`, `NP/NP/PP:open:right` or `obj:right`."""
    name = formalism.label_name(label)
    kind = "" if label.kind == Kind.SISTER else _WORDINGS["kind"][label.kind]
    return ":".join(filter(None, (name, kind, _WORDINGS["direction"][label.rightward])))
