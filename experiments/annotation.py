"""What the parser does for an annotator, on a dependency treebank: by default Hungarian, with given tags.

python experiments/annotation.py keep        # with every second arc of dev given, the LAS of the others
python experiments/annotation.py simulate    # annotating what `review` chooses, against choosing at random
"""

import argparse
import random
import statistics
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import runs
from hydra.utils import instantiate
from matplotlib.figure import Figure

from tagstruct.metrics.attachments import score_attachments
from tagstruct.models import review
from tagstruct.models.parser import Parser
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.report.plots import svg
from tagstruct.training import trainer
from tagstruct.training.cache import Cache
from tagstruct.training.config import schema
from tagstruct.training.config.planning import plan
from tagstruct.training.evaluation import Evaluator
from tagstruct.treebank import Sentence
from tagstruct.treebank.corpora import Splits

PLOT = Path(__file__).resolve().parents[1] / "docs/images/annotation.svg"
FIRST_SENTENCES, ARCS_A_ROUND, ROUNDS, SEEDS = 100, 1500, 4, 3
CHOICES = "random sentences", "the least sure sentences", "the least sure words"


class Study:
    def __init__(self, settings: list[str]) -> None:
        self.config = schema.composed(
            ["+experiment=hungarian", "output=.", "model.components.tokeniser=null", *settings]
        )
        self.splits = instantiate(self.config.data)

    def train(self, sentences: list[Sentence], dev: list[Sentence] | None = None) -> tuple[Pipeline, float]:
        splits, recipe = Splits(sentences, dev or self.splits.dev, None), plan(schema.checked(self.config))
        evaluator = Evaluator(trainer.train(splits, None, recipe, Cache(None)), keep_tags=True)
        return evaluator.pipeline, evaluator.scores(evaluator.parse(splits.dev))["las"]

    def keep(self) -> None:
        parser, dev = Parser(self.train(self.splits.train)[0]), self.splits.dev
        given, others = ([only(s, set(range(first, 1 + len(s.words), 2))) for s in dev] for first in (2, 1))

        def las(keep_arcs: bool) -> float:
            results = parser.parse(given, keep_tags=True, keep_arcs=keep_arcs)
            return score_attachments(others, [result._as_sentence() for result in results])["las"]

        runs.table(["LAS of the other words, unaided", "With every second arc"], [[las(False), las(True)]])

    def simulate(self) -> None:
        curves: dict[str, list[list[float]]] = {choice: [] for choice in CHOICES}
        for seed in range(SEEDS):
            pool = random.Random(seed).sample(self.splits.train, len(self.splits.train))
            first = self.train(pool[:FIRST_SENTENCES])
            for choice in CHOICES:
                curves[choice].append(self._curve(pool, choice, *first))
                print(seed, choice, *(f"{las:.2f}" for las in curves[choice][-1]), flush=True)
        means = {
            choice: list(map(statistics.fmean, zip(*by_seed, strict=True)))
            for choice, by_seed in curves.items()
        }
        start = FIRST_SENTENCES * statistics.fmean(len(sentence.words) for sentence in self.splits.train)
        arcs = [start + ARCS_A_ROUND * n for n in range(ROUNDS + 1)]
        goal = means[CHOICES[0]][-1]
        needed = {choice: float(np.interp(goal, las, arcs)) for choice, las in means.items()}
        rows = [
            [choice, means[choice][-1], round(n), 100 - 100 * n / arcs[-1]] for choice, n in needed.items()
        ]
        runs.table(["Annotating", "Last LAS", f"Arcs to reach {goal:.2f}", "Percent fewer"], rows)
        PLOT.write_text(plot(arcs, means), "utf-8")

    def _curve(self, pool: list[Sentence], choice: str, pipeline: Pipeline, las: float) -> list[float]:
        """`known` has each sentence's annotated words. A round may overspend, and the next then has less."""
        known = {s.where: set(range(1, 1 + len(s.words) * (n < FIRST_SENTENCES))) for n, s in enumerate(pool)}
        curve, budget = [las], 0
        for _ in range(ROUNDS):
            budget += ARCS_A_ROUND
            for where, words in offers([only(s, known[s.where]) for s in pool], choice, pipeline):
                if budget > 0:
                    known[where] |= set(words)
                    budget -= len(words)
            pipeline, las = self.train([only(s, known[s.where]) for s in pool if known[s.where]])
            curve.append(las)
        return curve


def only(sentence: Sentence, words: set[int]) -> Sentence:
    """With the arcs of just those words."""
    heads, relations = (
        tuple(cell if m in words else None for m, cell in zip(count(1), column))
        for column in (sentence.heads, sentence.relations)
    )
    return replace(sentence, heads=heads, relations=relations)


def offers(pool: list[Sentence], choice: str, pipeline: Pipeline) -> list[tuple[str, list[int]]]:
    """What to annotate, in order: a sentence, and words of it."""
    if choice == "random sentences":
        return [(s.where, list(range(1, 1 + len(s.words)))) for s in pool if s.is_partial]
    unsure = review.unsure(pipeline, pool, True, "accurate")
    if choice == "the least sure sentences":
        return [(entry.result.sentence.where, list(entry.words)) for entry in unsure]
    words = [
        (e.result.relation_probabilities[m - 1], e.result.sentence.where, m) for e in unsure for m in e.words
    ]
    return [(where, [m]) for _, where, m in sorted(words)]


@svg
def plot(arcs: list[float], curves: dict[str, list[float]]) -> Figure:
    figure = Figure((5.5, 3.2))
    axes = figure.subplots()
    for (choice, las), marker in zip(curves.items(), "os^", strict=True):
        axes.plot(arcs, las, marker=marker, label=choice)
    axes.set(xlabel="annotated arcs", ylabel="dev LAS")
    axes.legend()
    return figure


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    arguments.add_argument("study", choices=["keep", "simulate"])
    arguments.add_argument("settings", nargs="*", help="overrides for every training run")
    args = arguments.parse_args()
    getattr(Study(args.settings), args.study)()


if __name__ == "__main__":
    main()
