"""Given arcs and brackets, as a count for each part of how many of them it goes against.

A heavy penalty on that count steers every chart, in parsing and in learning from partial annotation. Unlike
a ban, it leaves the chart its best tree when the grammar cannot meet all the constraints.
"""

import torch
from torch import Tensor

from tagstruct.charts.spinal.beam import SISTER
from tagstruct.features.parts import Table
from tagstruct.grammar.projective import plain_relation
from tagstruct.pipeline.analysis import Spine
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.component import Request, Setup
from tagstruct.pipeline.given import given_brackets, given_heads, given_relations
from tagstruct.pipeline.inventory import Inventory
from tagstruct.treebank.sentence import NO_HEAD, UNKNOWN

PENALTY = 100.0
"""Far above any difference between the log-probabilities of two parts."""

_OPEN = -1  # No relation is given, or none that the model knows.


class Constraints:
    """Each method takes a table of the parts that it is named after.

    Attributes:
        inside: `[token, slot]`: whether the token is in each of its sentence's given brackets.
        wanted: `[token, slot]`: the number of that bracket's label.
        offered: `[spine, height, label]`: whether the spine has the label among its lowest so many levels.
    """

    def __init__(self, setup: Setup, batch: Batch, request: Request) -> None:
        self.tokens, tensor = batch.tokens, batch.tokens.position.new_tensor
        inventory, sentences = setup.inventory, batch.sentences
        self.heads = tensor([h for s in sentences for h in (NO_HEAD, *given_heads(s, request))])

        names = [plain_relation(label.relation) for label in inventory.labels]
        numbers = {name: number for number, name in enumerate(names) if name != UNKNOWN}
        given = (name for s in sentences for name in (UNKNOWN, *given_relations(s, request)))
        self.relations = tensor([numbers.get(name, _OPEN) for name in given])
        self.relation_of_label = tensor([numbers.get(name, _OPEN) for name in names])

        brackets = [given_brackets(sentence, request) for sentence in sentences]
        labels = list({label: None for of_sentence in brackets for label, _, _ in of_sentence})
        slots = max(map(len, brackets))
        numbered = [
            [(labels.index(label), start, end) for label, start, end in of_sentence]
            for of_sentence in brackets
        ]
        padded = tensor([rows + [(0, 0, 0)] * (slots - len(rows)) for rows in numbered])
        self.wanted, start, end = padded.view(len(sentences), slots, 3)[self.tokens.sentence].unbind(2)
        position = self.tokens.position[:, None]
        self.inside, self.is_one_word = (start < position) & (position <= end), end == start + 1
        self.offered, self.heights = tensor(_offers(inventory, labels)).bool(), inventory.heights

    def arc(self, part: Table) -> Tensor:
        """A wrong head, and the brackets that the arc enters. Each needs just one, to its head word."""
        head, mod = part["head"], part["mod"]
        is_wrong = (self.heads[mod] != NO_HEAD) & (self.heads[mod] != self.tokens.position[head])
        return is_wrong + (self.inside[mod] & ~self.inside[head]).sum(1)

    def label(self, part: Table) -> Tensor:
        given = self.relations[part["mod"]]
        return (given != _OPEN) & (given != self.relation_of_label[part["label"]])

    def spine(self, part: Table) -> Tensor:
        """A given head needs some phrase, and a bracket around one word needs its label."""
        token, spine = part["token"], part["spine"]
        is_head = torch.zeros_like(self.heads).index_fill_(0, self.tokens.root + self.heads.clamp(min=0), 1)
        is_bare_head = is_head[token] * (self.heights[spine] == 0)
        alone = (self.inside & self.is_one_word)[token]
        return is_bare_head + self._lacking(alone, token, spine, self.heights[spine])

    def fit(self, part: Table) -> Tensor:
        """An arc that enters a bracket reaches its head word, whose spine must have its label."""
        entered = self.inside[part["mod"]] & ~self.inside[part["head"]]
        return self._lacking(entered, part["mod"], part["spine"], self.heights[part["spine"]])

    def attachment(self, part: Table, level: Tensor, kind: Tensor) -> Tensor:
        """An arc that leaves a bracket must adjoin above it."""
        left = self.inside[part["head"]] & ~self.inside[part["mod"]]
        return self._lacking(left, part["head"], part["spine"], level + (kind != SISTER))

    def edge(self, part: Table) -> Tensor:
        """A phrase that is attached within a bracket must end within it."""
        return (self.inside[part["head"]] & self.inside[part["mod"]] & ~self.inside[part["edge"]]).sum(1)

    def _lacking(self, brackets: Tensor, token: Tensor, spine: Tensor, height: Tensor) -> Tensor:
        """How many of each part's `brackets` have a label that is not so low in its spine."""
        part, slot = brackets.nonzero().T
        is_offered = self.offered[spine[part], height[part], self.wanted[token[part], slot]]
        return torch.zeros_like(token).index_add_(0, part, (~is_offered).long())


def _offers(inventory: Inventory, labels: list[str]) -> list[list[list[bool]]]:
    def of_levels(levels: Spine) -> list[bool]:
        return [bool(levels) if label == UNKNOWN else label in levels for label in labels]

    heights = range(1 + max(map(len, inventory.spines)))
    return [[of_levels(spine[:height]) for height in heights] for spine in inventory.spines]
