"""The stages that make one choice at a time: a word's tag, its spine, or the label of an arc."""

from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.charts.forest import choices
from tagstruct.features.context import CONTEXT, context
from tagstruct.features.parts import TOKEN, Table, Tokens
from tagstruct.features.spans import spans
from tagstruct.models.batch import Batch, Candidates
from tagstruct.models.inventory import UNKNOWN_TAG
from tagstruct.models.stage import Problem, Pruning, Scorer, Setting, Stage, head_tokens, words_of

_DOUBT = -2.5  # A second tag counts as an attribute if its log-probability is above this.
_SPINES_BY_ALPHA = 0.25


class Classifier(Stage):
    def choose(
        self, batch: Batch, options: Candidates, group: Tensor, part: Table, training: bool
    ) -> Problem:
        """The problem of picking one of the `options` in each group."""
        (name,) = self.roles
        forest = choices(group, int(group[-1]) + 1 if len(group) else 0, self.backend)

        def chart(scores: Table, maximum: bool) -> Tensor:
            return (forest.max if maximum else forest.log_partition)(scores[name])

        if not training:
            return Problem(self, batch.tokens, {name: part}, chart, options)
        gold = options.matches(self.gold(batch), len(batch.tokens)).float()
        return Problem(self, batch.tokens, {name: part}, chart, options, gold, 1 - gold)


class WordClassifier(Classifier):
    """Chooses a symbol for every token, among those `seen` in training with the token's key."""

    seen: Tensor

    def options(self, batch: Batch, pruning: Pruning, training: bool) -> Candidates:
        raise NotImplementedError

    def problem(self, batch: Batch, pruning: Pruning, training: bool = False) -> Problem:
        options = self.options(batch, pruning, training)
        if training:
            options = options.including(self.gold(batch), len(batch.tokens))
        (name,) = self.roles
        return self.choose(
            batch, options, options.token, {"token": options.token, name: options.value}, training
        )

    def gold(self, batch: Batch) -> Candidates:
        (name,) = self.roles
        return Candidates.of(
            torch.arange(len(batch.tokens), device=batch.gold[name].device), value=batch.gold[name]
        )


class Tagger(WordClassifier):
    """Tags each word from the words around it."""

    roles = {"tag": {"token": TOKEN, "tag": "tag"}}  # noqa: RUF012
    decides = "tags"
    adds = ("tag", "coarse", "class", "doubt", *CONTEXT)
    key_count = 8192

    def __init__(self, setting: Setting, attributes: Sequence[str], scorer: Scorer) -> None:
        super().__init__(setting, attributes, scorer)
        self.register_buffer(
            "seen", torch.zeros((self.key_count, len(self.inventory.tags)), dtype=torch.bool)
        )

    def prepare(self, corpus: Batch, sentences: Sequence[int]) -> None:
        training = corpus.select(sentences)
        self.seen[self.keys(training), training.gold["tag"]] = True
        self.seen[1, UNKNOWN_TAG + 1 :] = True
        self.seen[~self.seen.any(1), UNKNOWN_TAG + 1 :] = True

    def options(self, batch: Batch, pruning: Pruning, training: bool) -> Candidates:
        """Frequent words, too, teach which tags a context rules out, so in training any tag is an option."""
        keys = self.keys(batch)
        return _rows(self.seen, keys.clamp(max=1) if training else keys)

    def keys(self, batch: Batch) -> Tensor:
        """A frequent word in lower case has a hashed key of its own. The root has 0, and the rest 1."""
        columns = batch.tokens.columns
        own = (columns["frequent"] % (self.key_count - 2) + 1) * (columns["form"] == columns["frequent"])
        return (own + 1) * (batch.tokens.position > 0)

    def columns(self, candidates: Candidates, tokens: Tokens) -> Table:
        best = candidates.best(len(tokens))
        rivals = (candidates.value != best[candidates.token]) & (candidates.score > _DOUBT)
        doubt = candidates.take(ragged.where(rivals)).best(len(tokens), missing=UNKNOWN_TAG)
        table = self.inventory.tag_table
        columns = dict(zip(self.adds, (*table.index_select(1, best), table[0, doubt]), strict=False))
        return {**columns, **context(tokens.with_columns(columns))}

    def given(self, batch: Batch, tags: Tensor) -> Batch:
        """Take each token's tag as certain."""
        return self.after(batch, Candidates.of(torch.arange(len(tags), device=tags.device), value=tags))


class Retagger(Tagger):
    """Chooses again among the tagger's survivors, now seeing its guesses for the words on both sides."""

    key_count = 0

    def prepare(self, corpus: Batch, sentences: Sequence[int]) -> None:
        pass

    def options(self, batch: Batch, pruning: Pruning, training: bool) -> Candidates:
        return Candidates.of(*batch.candidates["tags"][:3])


class SpineRanker(WordClassifier):
    """Ranks the spines that were seen with a word's tag, right or mistaken, in training."""

    roles = {"spine": {"token": TOKEN, "spine": "spine"}}  # noqa: RUF012
    decides = "spines"
    adds = ("spine", "top")

    def __init__(self, setting: Setting, attributes: Sequence[str], scorer: Scorer) -> None:
        super().__init__(setting, attributes, scorer)
        shape = len(self.inventory.tags), len(self.inventory.spines)
        self.register_buffer("seen", torch.zeros(shape, dtype=torch.bool))

    def prepare(self, corpus: Batch, sentences: Sequence[int]) -> None:
        training = corpus.select(sentences)
        for tags in _right_and_guessed_tags(training):
            self.seen[tags, training.gold["spine"]] = True
        self.seen[~self.seen.any(1), 1:] = True

    def options(self, batch: Batch, pruning: Pruning, training: bool) -> Candidates:
        """Spines are numbered by frequency, and a narrow beam does not even score a tag's rarest."""
        most = max(pruning.spines.cap, _SPINES_BY_ALPHA / pruning.spines.alpha)
        return _rows(
            self.seen & (self.seen.cumsum(1) <= most), batch.candidates["tags"].best(len(batch.tokens))
        )

    def columns(self, candidates: Candidates, tokens: Tokens) -> Table:
        best = candidates.best(len(tokens))
        return {"spine": best.int(), "top": self.inventory.symbols["spine"]["top"].to(best.device)[best]}


class Labeller(Classifier):
    """Labels the surviving arcs. A labelled arc's marginal is its arc's times its label's probability.

    It learns from the gold arcs alone. An arc's options are the labels that the surviving spines allow at
    both ends, or in a dependency model, those `seen` with each end's tag. Sets of labels are packed in bits.
    """

    roles = {"label": {"head": TOKEN, "mod": TOKEN, "span": "span", "label": "label"}}  # noqa: RUF012
    decides = "labels"
    seen: Tensor
    sites: Tensor

    def __init__(self, setting: Setting, attributes: Sequence[str], scorer: Scorer) -> None:
        super().__init__(setting, attributes, scorer)
        inventory = self.inventory
        shape = len(inventory.tags), 2, len(inventory.labels)
        self.register_buffer("seen", torch.zeros(shape, dtype=torch.bool))
        sites = torch.stack([inventory.levels.any(2), inventory.fits]).permute(2, 0, 1)
        self.register_buffer("sites", _packed(sites), persistent=False)

    def prepare(self, corpus: Batch, sentences: Sequence[int]) -> None:
        training = corpus.select(sentences)
        arcs = self.gold(training)
        for tags in _right_and_guessed_tags(training):
            for end, token in enumerate((head_tokens(training.tokens, arcs), arcs.token)):
                self.seen[tags[token], end, arcs.value] = True
        self.seen[~self.seen.any(2)] = True
        # Any word may be the root, and any arc may have the most frequent label of its direction.
        on_root, rightward = self.inventory.levels[:, 0, 0], self.inventory.rightward
        self.seen[:, :, on_root] = True
        for side in (rightward, ~rightward):
            self.seen[:, :, ragged.where(side & ~on_root)[1:2]] = True

    def gold(self, batch: Batch) -> Candidates:
        words = words_of(batch.tokens)
        return Candidates.of(words, batch.gold["head"][words], batch.gold["label"][words])

    def problem(self, batch: Batch, pruning: Pruning, training: bool = False) -> Problem:
        tokens, rightward = batch.tokens, self.inventory.rightward
        arcs = self.gold(batch) if training else batch.candidates["arcs"]
        spines = surviving_spines(batch, pruning, training)
        starts = ragged.group_starts(spines.token, len(tokens))
        # Row k has each token's k-th spine, or else its last.
        ranks = torch.arange(int(starts.diff().max()), device=starts.device)
        rows = spines.value[torch.minimum(starts[:-1] + ranks[:, None], starts[1:] - 1)]
        ends = reduce(torch.bitwise_or, (self.sites.index_select(0, row) for row in rows))
        if "spines" not in batch.candidates:
            ends &= _packed(self.seen).index_select(0, batch.candidates["tags"].best(len(tokens)))
        head, mod = head_tokens(tokens, arcs), arcs.token
        allowed = _packed(torch.stack([~rightward, rightward])).index_select(0, (mod > head).long())
        allowed &= ends[:, 0].contiguous().index_select(0, head) & ends[:, 1].contiguous().index_select(
            0, mod
        )
        arc, label = _set_bits(allowed)
        options = arcs.take(arc)._replace(value=label)
        span = spans(tokens, head, mod)
        part = {
            "head": head.index_select(0, arc),
            "mod": options.token,
            "span": span.index_select(0, arc),
            "label": label,
        }
        return self.choose(batch, options, arc.unique_consecutive(return_inverse=True)[1], part, training)


def _rows(allowed: Tensor, keys: Tensor) -> Candidates:
    """For each token, the symbols that are `allowed` in the row of its key."""
    distinct, key = keys.unique(return_inverse=True)
    owner, value = allowed.index_select(0, distinct).nonzero().T
    token, row = ragged.members(key, ragged.group_starts(owner, len(distinct)))
    return Candidates.of(token, value=value.index_select(0, row))


def _right_and_guessed_tags(batch: Batch) -> tuple[Tensor, Tensor]:
    return batch.gold["tag"], batch.candidates["tags"].best(len(batch.tokens))


def _packed(flags: Tensor) -> Tensor:
    """The last axis as bytes of eight flags."""
    flags = torch.nn.functional.pad(flags, (0, -flags.shape[-1] % 8)).unflatten(-1, (-1, 8))
    return (flags.long() << torch.arange(8, device=flags.device)).sum(-1).to(torch.uint8)


def _set_bits(packed: Tensor) -> tuple[Tensor, Tensor]:
    """The rows and columns of the flags that are set, in order."""
    byte = ragged.where(packed.flatten())
    masks = 1 << torch.arange(8, device=byte.device, dtype=torch.uint8)
    flag = ragged.where((packed.flatten().index_select(0, byte)[:, None] & masks).flatten())
    row = byte // packed.shape[1]
    column = (byte - row * packed.shape[1]) << 3
    return row.index_select(0, flag >> 3), column.index_select(0, flag >> 3) + (flag & 7)


def surviving_spines(batch: Batch, pruning: Pruning, training: bool) -> Candidates:
    """The spine ranker's survivors. A dependency model has none, and gives every word its one spine."""
    tokens = batch.tokens
    every = torch.arange(len(tokens), device=tokens.lengths.device)
    if "spines" not in batch.candidates:
        return Candidates.of(every, value=(tokens.position > 0).long())
    spines = batch.candidates["spines"].within(pruning.spines, len(tokens))
    return (
        spines.including(Candidates.of(every, value=batch.gold["spine"]), len(tokens)) if training else spines
    )
