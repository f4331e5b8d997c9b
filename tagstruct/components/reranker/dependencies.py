"""The reranker of dependencies."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.components.reranker import dependency_parts
from tagstruct.components.reranker.listing import Listing
from tagstruct.components.reranker.lowering import unlifted, with_real_gold
from tagstruct.components.rivals import Contests
from tagstruct.components.shortlist import HEAD, LABEL, SHORTLISTS, Shortlist, read_shortlists, shortlists_of, gold_trees
from tagstruct.features.parts import combinations
from tagstruct.optim.example import Joint
from tagstruct.pipeline.batch import ANALYSES, POSTERIOR, Batch
from tagstruct.pipeline.candidates import Candidates
from tagstruct.pipeline.component import Component, Request, Setup

E = lambda name, default: type(default)(os.environ.get(name, default))
_BINS = torch.tensor([-6.5, -4.5, -3.0, -2.0, -1.2, -0.7, -0.3, -0.05])
_MOST_CHANGES = 40


class DependencyReranker(Component):
    needs, gives = frozenset({"tags", "labels", SHORTLISTS}), frozenset({ANALYSES})
    roles = {**dependency_parts.ROLES, "label": {**dependency_parts.ROLES["label"], "support": "support"}}
    searches = True

    def __init__(self, setup: Setup, trust: float = 0.5) -> None:
        super().__init__(unlifted(setup))
        self.trust = trust
        support = combinations(dict.fromkeys(("pruner", "pruner_head", "parser", "parser_head"), len(_BINS) + 1))
        self.scorer = setup.scorer(self.roles, support=support, **dependency_parts.symbols())
        self.relations = setup.inventory.symbols["label"]["relation"].long().numpy()

    def problem(self, batch, listing, support) -> Contests:
        rivals = listing.rivals()
        part = rivals.parts["label"]
        values = support(part)
        row = 0
        for value in values:
            row = row * (len(_BINS) + 1) + torch.bucketize(value, _BINS)
        part["support"] = row
        return rivals.problem(self.scorer, batch, label=E("W1", 0.2) * values[0] + E("W2", 0.2) * values[2])

    def support(self, batch, shortlists):
        tokens, L = batch.tokens, len(self.relations)
        size = len(tokens)
        roots = (tokens.position == 0).nonzero()[:, 0].tolist()
        def table(c, labelled):
            key = (c.token * 512 + c.head) * L + (c.value if labelled else 0)
            keys, inv = key.unique(return_inverse=True)
            return keys, ragged.log_sums(c.score, inv, len(keys))
        def look(t, part, labelled):
            key = (part["mod"] * 512 + tokens.position[part["head"]]) * L + (part["label"] if labelled else 0)
            if not len(t[0]): return torch.full((len(key),), -E("FLOOR", 7.0))
            at = torch.searchsorted(t[0], key).clamp(max=len(t[0]) - 1)
            return t[1][at].where(t[0][at] == key, -99).clamp(min=-E("FLOOR", 7.0))
        rows = []
        for root, own in zip(roots, shortlists):
            k, n = own.picks.shape[:2]
            rows.append((np.tile(root + np.arange(n), k), own.picks[..., HEAD].ravel(), own.picks[..., LABEL].ravel(), own.log_probabilities().repeat(n)))
        votes = Candidates(*(torch.from_numpy(np.concatenate(c)) for c in zip(*rows)))
        sources = [batch.candidates["labels"], votes, batch.candidates.get(POSTERIOR, votes) if E("POST", 1) else votes]
        tables = [[table(c, l) for l in (True, False)] for c in sources]
        def support(part):
            v = [[look(t, part, l) for t, l in zip(ts, (True, False))] for ts in tables]
            return v[0][0], v[0][1], torch.maximum(v[1][0], v[2][0]), torch.maximum(v[1][1], v[2][1])
        return support

    def options(self, batch):
        c = batch.candidates["labels"]
        rows = torch.stack([batch.tokens.position[c.token], c.head, c.value], 1).numpy()
        starts = ragged.group_starts(batch.tokens.sentence[c.token], len(batch.sentences)).tolist()
        return [rows[a:b] for a, b in zip(starts, starts[1:])]

    def whole(self, batch, shortlists, support):
        listing = Listing(dependency_parts.ROLES, batch.tokens)
        for s, own in enumerate(shortlists):
            records = dependency_parts.of_trees(own.picks[..., HEAD].copy(), own.picks[..., LABEL].copy(), self.relations)
            listing.add(s, records, np.zeros(len(own.picks), np.int64))
        return self.problem(batch, listing, support)

    def changes(self, batch, trees, options, support, gold=None):
        listing, found = Listing(dependency_parts.ROLES, batch.tokens), {}
        for s, tree in trees.items():
            heads, labels = tree[:, HEAD].copy(), tree[:, LABEL].copy()
            changes = dependency_parts.possible_changes(heads, labels, options[s], self.setup.formalism.single_root)
            if gold is not None:
                g = gold[s].picks[0]
                ok = np.zeros(len(g), bool)
                ok[changes[changes[:, 1] == g[changes[:, 0], HEAD], 0]] = True
                changes = changes[ok[changes[:, 0]]]
            records = dependency_parts.of_changes(heads, labels, self.relations, changes)
            listing.add(s, records, np.cumsum(np.diff(changes[:, 0], prepend=0) > 0) - 1)
            found[s] = changes
        return self.problem(batch, listing, support), found

    def taught(self, problem):
        part, gold, rivals = problem.parts["label"], problem.batch.gold, problem.rivals
        wrong_head = gold["head"][part["mod"]] != problem.batch.tokens.position[part["head"]]
        wrong = wrong_head | (gold["label"][part["mod"]] != part["label"])
        cost = (wrong_head.float() + wrong) / 2
        errors = rivals.totals(problem.vector(label=cost))
        errors += ragged.maxima(-errors, rivals.contest, rivals.contests)[rivals.contest]
        right = rivals.shares(rivals.totals(problem.prior).where(errors == 0, -torch.inf))
        return problem.taught(right, label=cost)

    @torch.no_grad()
    def example(self, batch: Batch, request: Request):
        batch = with_real_gold(self.setup, batch)
        shortlists, gold, options = shortlists_of(batch), gold_trees(batch), self.options(batch)
        support = self.support(batch, shortlists)
        problems, mode = [], E("MODE", "AC")
        if "A" in mode:
            problems.append(self.changes(batch, {s: own.picks[0] for s, own in enumerate(shortlists) if len(own.picks)}, options, support, gold)[0])
        if "B" in mode:
            problems.append(self.changes(batch, {s: own.picks[0] for s, own in enumerate(gold)}, options, support, gold)[0])
        if "D" in mode or "E" in mode:
            climbed = self.climb(batch, shortlists, options, support)
        if "D" in mode:
            problems.append(self.changes(batch, {s: own.picks[0] for s, own in enumerate(climbed) if len(own.picks)}, options, support, gold)[0])
        if "E" in mode:
            problems.append(self.whole(batch, [Shortlist(np.concatenate([a.picks, g.picks]), None) for a, g in zip(climbed, gold)], support))
        if "C" in mode:
            problems.append(self.whole(batch, shortlists, support))
        return Joint([self.taught(p) for p in problems], [1.0] * len(problems))

    def climb(self, batch, shortlists, options, support):
        totals = self.whole(batch, shortlists, support).totals().split([len(own.scores) for own in shortlists])
        ranked = [own._replace(scores=t.numpy()).by_score() for own, t in zip(shortlists, totals)]
        if E("NOK", 0): ranked = [own.take(slice(1)) for own in shortlists]
        trees = {s: own.picks[0].copy() for s, own in enumerate(ranked) if len(own.picks)}
        active, gained = dict(trees), dict.fromkeys(trees, 0.0)
        for _ in range(E("STEPS", _MOST_CHANGES)):
            if not active: break
            problem, found = self.changes(batch, active, options, support)
            totals, contest = problem.totals().numpy(), problem.rivals.contest.numpy()
            gains = totals - totals[np.searchsorted(contest, contest)]
            start = 0
            for s, changes in found.items():
                own = gains[start : start + len(changes)]
                start += len(changes)
                if len(own) and own.max() > 1e-3:
                    m, h, l = changes[own.argmax()]
                    trees[s][m, HEAD], trees[s][m, LABEL] = h, l
                    gained[s] += own.max()
                else:
                    del active[s]
        return [Shortlist(np.concatenate([trees[s][None], own.picks]), np.concatenate([own.scores[:1] + gained[s], own.scores])) if gained.get(s) else own for s, own in enumerate(ranked)]

    @torch.no_grad()
    def annotate(self, batch: Batch, request: Request) -> Batch:
        shortlists = shortlists_of(batch)
        ranked = self.climb(batch, shortlists, self.options(batch), self.support(batch, shortlists))
        return batch.with_annotation(ANALYSES, read_shortlists(self.setup, batch, ranked, request.k))
