"""The reranker of phrases, which chooses among a parser's k best derivations."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from tagstruct.components.reranker import phrase_parts
from tagstruct.components.reranker.listing import Listing
from tagstruct.components.rivals import Contests, Rivals
from tagstruct.components.shortlist import SHORTLISTS, Shortlist, gold_trees, read_shortlists, shortlists_of
from tagstruct.components.tagger import best_tags
from tagstruct.charts import ragged
from tagstruct.features.hashing import hash_texts
from tagstruct.features.parts import Table
from tagstruct.pipeline.analysis import NOTHING, Analysis
from tagstruct.pipeline.batch import ANALYSES, Batch
from tagstruct.pipeline.component import Component, Request, Setup
from tagstruct.treebank import TOP


class PhraseReranker(Component):
    needs, gives = frozenset({"tags", SHORTLISTS}), frozenset({ANALYSES})
    roles = phrase_parts.ROLES

    def __init__(self, setup: Setup, trust: float = 0.5) -> None:
        super().__init__(setup)
        inventory, self.trust = setup.inventory, trust
        labels = [NOTHING, *dict.fromkeys([TOP, *(level for spine in inventory.spines for level in spine)])]
        self.first_tag, names, tags = len(labels), hash_texts(labels), inventory.symbols["tag"]
        category = {
            "id": torch.arange(len(labels) + len(inventory.tags)),
            "name": torch.cat([names, tags["name"]]),
            "coarse": torch.cat([names, tags["coarse"]]),
            "class": torch.cat([torch.zeros_like(names), tags["class"]]),
        }
        self.scorer = setup.scorer(self.roles, category=category, **phrase_parts.symbols())
        levels = np.zeros((len(inventory.spines), max(map(len, inventory.spines))), np.int64)
        for row, spine in zip(levels, inventory.spines, strict=True):
            row[: len(spine)] = [labels.index(level) for level in spine]
        columns = inventory.kinds, category["coarse"], category["class"]
        self.grammar = phrase_parts.Grammar(levels, *(column.cpu().long().numpy() for column in columns))

    def rivals(self, batch: Batch, shortlists: Sequence[Shortlist]) -> Rivals:
        tokens = batch.tokens
        columns = self.first_tag + best_tags(batch), tokens.columns["word"], tokens.columns["suffix3"]
        table, listing = torch.stack(columns).cpu().numpy(), Listing(self.roles, tokens)
        for sentence, (root, own) in enumerate(zip(listing.roots, shortlists, strict=True)):
            words = phrase_parts.Words(*table[:, root : root + own.picks.shape[1]])
            records = phrase_parts.records(own.picks, words, self.grammar)
            listing.add(sentence, records, np.zeros(len(own.picks), np.int64))
        return listing.rivals()

    def problem(self, batch: Batch, shortlists: Sequence[Shortlist]) -> Contests:
        chances = torch.from_numpy(np.concatenate([own.log_probabilities() for own in shortlists]))
        return self.rivals(batch, shortlists).problem(self.scorer, batch, tree=self.trust * chances)

    def example(self, batch: Batch, request: Request) -> Contests | None:
        shortlists = [own.take(slice(int(os.environ.get("K", 999)))) for own in shortlists_of(batch)]
        problem = self.problem(batch, shortlists)
        rivals = problem.rivals
        gold = self._brackets(self.rivals(batch, gold_trees(batch)).parts["phrase"], batch)
        is_right = torch.isin(self._brackets(problem.parts["phrase"], batch), gold)
        errors = rivals.totals(problem.vector(phrase=1 - 2 * is_right.float()))
        errors += ragged.maxima(-errors, rivals.contest, rivals.contests)[rivals.contest]
        right = rivals.shares(rivals.totals(problem.prior).where(errors == 0, -torch.inf))
        return problem.taught(right, tree=errors)

    def _brackets(self, phrases: Table, batch: Batch) -> Tensor:
        size = len(batch.tokens)
        return (phrases["category"] * size + phrases["first"]) * size + phrases["last"]

    @torch.no_grad()
    def annotate(self, batch: Batch, request: Request) -> Batch:
        shortlists = [own.take(slice(int(os.environ.get("KT", 999)))) for own in shortlists_of(batch)]
        problem = self.problem(batch, shortlists)
        totals, rivals = problem.totals(), problem.rivals
        if T := float(os.environ.get("MBR", 0)):
            uses = problem.by_type(rivals.uses(rivals.shares(totals / T)))["phrase"]
            _, bracket = self._brackets(problem.parts["phrase"], batch).unique(return_inverse=True)
            chances = torch.zeros_like(uses).index_add_(0, bracket, uses)[bracket]
            totals = rivals.totals(problem.vector(phrase=chances - float(os.environ.get("TH", 0.45)))) + 1e-3 * totals
        totals = totals.cpu().split([len(own.scores) for own in shortlists])
        ranked = [own._replace(scores=t.numpy()).by_score() for own, t in zip(shortlists, totals, strict=True)]
        return batch.with_annotation(ANALYSES, read_shortlists(self.setup, batch, ranked, request.k))
