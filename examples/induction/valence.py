"""Klein and Manning's (2004) dependency model with valence, learned from text alone.

A head chooses on each side whether to go on, and then which word to take. From this folder:

    python -m tagstruct.train +experiment=induction data.train=page.txt data.format=text --config-dir .
"""

from itertools import product

from torch import nn

from tagstruct.charts import Recurrence
from tagstruct.pipeline import Column, Generative, Scorer

LEFT, RIGHT, BUCKETS = 0, 1, 512


class Valence(Recurrence):
    def rules(self, n):
        for width, head, side in product(range(n), range(1, n + 1), [LEFT, RIGHT]):
            step = 1 if side == RIGHT else -1
            if not 1 <= (end := head + step * width) <= n:
                continue
            if width == 0:
                yield (("half", side, head, head),)
            for r in range(head, end, step):
                inner = ("goes on", side, head, r), ("stops", 1 - side, end, r + step)
                yield ("linked", head, end), *inner, ("arc", head, end, side)
            for mod in range(head + step, end + step, step):
                yield ("half", side, head, end), ("linked", head, mod), ("stops", side, mod, end)
            for choice, item in enumerate(["goes on", "stops"]):
                yield (
                    (item, side, head, end),
                    ("half", side, head, end),
                    ("choice", head, side, min(width, 1), choice),
                )
        for head in range(1, n + 1):
            yield ("goal",), ("stops", LEFT, head, 1), ("stops", RIGHT, head, n), ("arc", 0, head, RIGHT)


class Probabilities(Scorer):
    def __init__(self, schema, size=16):
        super().__init__()
        self.words = nn.Embedding(BUCKETS, size)
        self.mods, self.choices = nn.Linear(size, 2 * BUCKETS), nn.Linear(size, 8)
        nn.init.zeros_(self.mods.weight), nn.init.zeros_(self.choices.weight)

    def forward(self, batch, parts):
        word, arc, choice = batch.tokens.columns["frequent"] % BUCKETS, parts["arc"], parts["choice"]
        mods = self.mods(self.words(word)).view(-1, 2, BUCKETS).log_softmax(-1)
        choices = self.choices(self.words(word)).view(-1, 2, 2, 2).log_softmax(-1)
        return {"arc": mods[arc["head"], arc["side"], word[arc["mod"]]], "choice": choices[*choice.values()]}


class Heads(Column):
    def gold(self, sentence):
        return sentence.heads and list(map(str, sentence.heads))


class Grammar(Generative):
    recurrence, layers = Valence, [Heads("head")]
    symbols = {"side": ["left", "right"], "flag": ["no", "yes"]}
    roles = {
        "arc": {"head": "token", "mod": "token", "side": "side"},
        "choice": {"token": "token", "side": "side", "has_any": "flag", "stops": "flag"},
    }

    def value_of(self, parts, sentence):
        heads = {part[2]: str(part[1]) for part in parts if part[0] == "arc"}
        return tuple(heads[mod] for mod in sorted(heads))
