"""The stages that make one choice at a time: a word's tag, its spine, or the label of an arc."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from tagstruct.charts import ragged
from tagstruct.charts.forest import choices
from tagstruct.features.context import CONTEXT, context
from tagstruct.features.parts import TOKEN, Table, Tokens
from tagstruct.features.spans import spans
from tagstruct.models.batch import Batch, Candidates
from tagstruct.models.inventory import UNKNOWN_TAG
from tagstruct.models.stage import Problem, Pruning, Scorer, Setting, Stage, head_tokens, words_of

_DOUBT = -2.5  # A second tag counts as an attribute if its log-probability is above this.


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
    """Chooses a symbol for every token. A root has only its own to choose."""

    def options(self, batch: Batch, pruning: Pruning) -> Candidates:
        raise NotImplementedError

    def problem(self, batch: Batch, pruning: Pruning, training: bool = False) -> Problem:
        options = self.options(batch, pruning)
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

    def options(self, batch: Batch, pruning: Pruning) -> Candidates:
        word = batch.tokens.position > 0
        first = word * (UNKNOWN_TAG + 1)
        token, tag = ragged.expand(torch.where(word, len(self.inventory.tags) - first, 1), first)
        return Candidates.of(token, value=tag)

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

    def options(self, batch: Batch, pruning: Pruning) -> Candidates:
        return Candidates.of(*batch.candidates["tags"][:3])


class SpineRanker(WordClassifier):
    """Ranks the spines that were seen with a word's tag, right or mistaken, in training."""

    roles = {"spine": {"token": TOKEN, "spine": "spine"}}  # noqa: RUF012
    decides = "spines"
    adds = ("spine", "top")
    seen: Tensor

    def __init__(self, setting: Setting, attributes: Sequence[str], scorer: Scorer) -> None:
        super().__init__(setting, attributes, scorer)
        shape = len(self.inventory.tags), len(self.inventory.spines)
        self.register_buffer("seen", torch.zeros(shape, dtype=torch.bool))

    def prepare(self, corpus: Batch, sentences: Sequence[int]) -> None:
        training = corpus.select(sentences)
        for tags in _right_and_guessed_tags(training):
            self.seen[tags, training.gold["spine"]] = True
        self.seen[~self.seen.any(1), 1:] = True

    def options(self, batch: Batch, pruning: Pruning) -> Candidates:
        tag, spine = self.seen.nonzero().T
        tags = batch.candidates["tags"].best(len(batch.tokens))
        token, row = ragged.members(tags, ragged.group_starts(tag, len(self.seen)))
        return Candidates.of(token, value=spine.index_select(0, row))

    def columns(self, candidates: Candidates, tokens: Tokens) -> Table:
        best = candidates.best(len(tokens))
        return {"spine": best.int(), "top": self.inventory.symbols["spine"]["top"].to(best.device)[best]}


class Labeller(Classifier):
    """Labels the surviving arcs. A labelled arc's marginal is its arc's times its label's probability.

    It learns from the gold arcs alone. An arc's options are the labels that the surviving spines allow, or in
    a dependency model, those that were seen with the modifier's tag.
    """

    roles = {"label": {"head": TOKEN, "mod": TOKEN, "span": "span", "label": "label"}}  # noqa: RUF012
    decides = "labels"
    seen: Tensor
    sites: Tensor

    def __init__(self, setting: Setting, attributes: Sequence[str], scorer: Scorer) -> None:
        super().__init__(setting, attributes, scorer)
        shape = len(self.inventory.tags), len(self.inventory.labels)
        self.register_buffer("seen", torch.zeros(shape, dtype=torch.bool))
        self.register_buffer(
            "sites", torch.cat([self.inventory.levels.any(2), self.inventory.fits]).T.float(), False
        )

    def prepare(self, corpus: Batch, sentences: Sequence[int]) -> None:
        training = corpus.select(sentences)
        for tags in _right_and_guessed_tags(training):
            self.seen[tags, training.gold["label"]] = True
        self.seen[~self.seen.any(1)] = True
        self.seen[:, self.inventory.levels[:, 0, 0]] = True  # Any word may be the root.

    def gold(self, batch: Batch) -> Candidates:
        return gold_labels(batch)

    def problem(self, batch: Batch, pruning: Pruning, training: bool = False) -> Problem:
        tokens, inventory = batch.tokens, self.inventory
        arcs = self.gold(batch) if training else batch.candidates["arcs"]
        spines = surviving_spines(batch, pruning, training)
        offsets = ragged.group_starts(spines.token, len(tokens))[:-1]
        as_head, as_mod = (embedding_bag(spines.value, self.sites, offsets, mode="sum") > 0).chunk(2, 1)
        if "spines" not in batch.candidates:
            as_mod &= self.seen[batch.candidates["tags"].best(len(tokens))]
            if training:
                as_mod[arcs.token, arcs.value] = True
        head, mod = head_tokens(tokens, arcs), arcs.token
        directions = torch.stack([~inventory.rightward, inventory.rightward])
        allowed = as_head.index_select(0, head) & as_mod.index_select(0, mod)
        arc, label = (allowed & directions.index_select(0, (mod > head).long())).nonzero().T.contiguous()
        options = arcs.take(arc)._replace(value=label)
        span = spans(tokens, head, mod)
        part = {
            "head": head.index_select(0, arc),
            "mod": options.token,
            "span": span.index_select(0, arc),
            "label": label,
        }
        return self.choose(batch, options, arc.unique_consecutive(return_inverse=True)[1], part, training)


def _right_and_guessed_tags(batch: Batch) -> tuple[Tensor, Tensor]:
    return batch.gold["tag"], batch.candidates["tags"].best(len(batch.tokens))


def gold_labels(batch: Batch) -> Candidates:
    words = words_of(batch.tokens)
    return Candidates.of(words, batch.gold["head"][words], batch.gold["label"][words])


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
