"""What helps a parser of fifty sentences. Each figure is the mean of three random samples of them.

python experiments/little_data.py linear     # each language after each other, with the linear model
python experiments/little_data.py list       # Ancient Greek, with a word list from 800 other sentences
python experiments/little_data.py encoder    # after EWT, with the encoder
python experiments/little_data.py init       # French, going on from a saved EWT model, as a user would run it
python experiments/little_data.py review     # errors are planted in 100 French sentences, and sought
python experiments/little_data.py curve      # French, from 0 to 500 sentences; draws docs/images/curve.svg

A model learns from its sample alone, and keeps its last pass. The dev set only scores it.
"""

import argparse
import random
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import runs
from matplotlib.figure import Figure

from tagstruct.models import annotation_errors, review
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.report.plots import svg
from tagstruct.runtime import threads
from tagstruct.training.cache import Cache
from tagstruct.training.config import schema
from tagstruct.training.config.planning import plan
from tagstruct.training.evaluation import Evaluator
from tagstruct.training.folds import folds, with_own_dev
from tagstruct.training.trainer import AuxiliaryData, train
from tagstruct.training.transfer.auxiliary import Sources
from tagstruct.treebank import Sentence, corpora
from tagstruct.treebank.corpora import Splits
from tagstruct.treebank.formats.conll import word_on_a_cycle
from tagstruct.treebank.formats.conllu import format_conllu
from tagstruct.treebank.reading import read_treebank
from tagstruct.treebank.word_lists import Row

PLOT = runs.ROOT / "docs/images/curve.svg"
TREEBANKS = {
    "English": "English-EWT",
    "French": "French-Sequoia",
    "Hungarian": "Hungarian-Szeged",
    "Greek": "Ancient_Greek-Perseus",
    "Chinese": "Chinese-GSD",
}
FROM_DEV = {"Greek": 850, "Chinese": 300}  # Of these only the dev file is used, and so many start it.
SEEDS, FEW, SIZES = range(3), 50, (0, 10, 50, 150, 500)
LINEAR, ENCODER = (), ("encoder=pretrained",)
REVIEWED, PLANTED, LOOKED_AT = 100, 0.01, 0.05
CACHE = Cache.named("default")


@cache
def splits(language: str) -> Splits:
    if language not in FROM_DEV:
        return corpora.ud(TREEBANKS[language])
    folder = corpora.ud_training_files(TREEBANKS[language])[0].parent
    sentences = read_treebank(folder.glob("*-ud-dev.conllu"))
    return Splits(sentences[: FROM_DEV[language]], sentences[FROM_DEV[language] :], None)


def shuffled(language: str, seed: int) -> list[Sentence]:
    return random.Random(seed).sample(splits(language).train, len(splits(language).train))


def configured(settings: Sequence[str]) -> schema.Config:
    return schema.checked(schema.composed(["model=mst2", "output=.", *settings]))


@cache
def after(language: str, settings: tuple[str, ...]) -> AuxiliaryData:
    """A model of that treebank, as `data.related` trains it. No sentence that is scored here is in it."""
    job = configured([*settings, f"++data.related={TREEBANKS[language]}"])
    sources, others = (
        Sources(job, plan(job), CACHE),
        [splits(other) for other in TREEBANKS if other != language],
    )
    sources.beside(
        Splits([s for other in others for s in other.train], [s for other in others for s in other.dev], None)
    )
    return sources.auxiliary(None)


def fitted(treebank: Splits, settings: Sequence[str], auxiliary: AuxiliaryData) -> Pipeline:
    """A linear model of so few sentences is not worth keeping."""
    return train(treebank, None, plan(configured(settings)), CACHE if settings else Cache(None), auxiliary)


def trained(
    sentences: list[Sentence], scored: list[Sentence], settings: Sequence[str], auxiliary: AuxiliaryData
) -> Pipeline:
    """Its dev set is too small to pick a pass. As the test set, `scored` gets its vectors from the cache."""
    return fitted(Splits(sentences, sentences[:2], scored), settings, auxiliary)


def scores(
    language: str, seed: int, settings: Sequence[str], auxiliary: AuxiliaryData, size: int = FEW
) -> dict[str, float]:
    dev = splits(language).dev
    pipeline = (
        trained(shuffled(language, seed)[:size], dev, settings, auxiliary)
        if size
        else auxiliary.source.pipeline
    )
    evaluator = Evaluator(pipeline, keep_tags=False)
    return evaluator.scores(evaluator.parse(dev))


def las(language: str, settings: Sequence[str], auxiliary: AuxiliaryData, size: int = FEW) -> float:
    return statistics.fmean(
        scores(language, seed, settings, auxiliary, size)["las"] for seed in SEEDS[: 3 if size else 1]
    )


def linear(output: Path) -> None:
    related = "English", "Hungarian", "Greek", "Chinese"

    def row(language: str) -> list[object]:
        alone = las(language, LINEAR, AuxiliaryData())
        gains = (
            "" if source == language else f"{las(language, LINEAR, after(source, LINEAR)) - alone:+.2f}"
            for source in related
        )
        return [language, alone, *gains]

    runs.table(
        ["", "Alone", *(f"After {source}" for source in related)],
        map(row, ("French", "Hungarian", "Greek", "Chinese")),
    )


def word_list(output: Path) -> None:
    def rows(sentences: Iterable[Sentence]) -> list[Row]:
        words = (
            entry
            for s in sentences
            for entry in zip(s.words, s.lemmas, s.tags, s.fine_tags, s.morphology, strict=True)
        )
        return [Row(*word, "") for word in dict.fromkeys(words)]

    def row(has_list: bool) -> list[object]:
        lists = [rows(shuffled("Greek", seed)[FEW:]) if has_list else [] for seed in SEEDS]
        found = [scores("Greek", seed, LINEAR, AuxiliaryData(rows=lists[seed])) for seed in SEEDS]
        keys = "tag_accuracy", "feature_accuracy", "lemma_accuracy", "las"
        return [
            "With the list" if has_list else "Alone",
            *(statistics.fmean(measures[key] for measures in found) for key in keys),
        ]

    runs.table(["", "Tags", "Features", "Lemmas", "LAS"], map(row, (False, True)))


def encoder(output: Path) -> None:
    def row(language: str) -> list[object]:
        english = after("English", ENCODER)
        return [
            language,
            las(language, ENCODER, AuxiliaryData()),
            las(language, ENCODER, english, 0),
            las(language, ENCODER, english),
        ]

    runs.table(
        ["", "Fifty alone", "EWT alone", "Fifty after EWT"], map(row, ("French", "Hungarian", "Greek"))
    )


def init(output: Path) -> None:
    """The time is that of the whole command, which scores the dev set too."""
    if not (output / "ewt/model").exists():
        runs.train(output / "ewt", "data=ewt", *ENCODER)
    found = []
    for seed in SEEDS:
        sample = shuffled("French", seed)[:FEW]
        files = {"train": sample, "dev": sample[:2], "test": splits("French").dev}
        for name, sentences in files.items():
            (output / f"{name}.conllu").write_text("".join(map(format_conllu, sentences)), "utf-8")
        data = [f"data.{name}={output / name}.conllu" for name in files]
        found.append(
            runs.train(output / "init", "data=files", *data, f"init={output}/ewt/model", "cache=null")
        )
    means = (
        statistics.fmean(run["test"]["las"] for run in found),
        statistics.fmean(run["wall"] for run in found),
    )
    runs.table(["LAS", "Seconds"], [means])


def planted(sentences: list[Sentence], rng: random.Random) -> tuple[list[Sentence], set[tuple[str, int]]]:
    """The sentences with some of each column changed at random, and the words that were."""
    sentences, changed = list(sentences), set()
    words = [(n, i) for n, sentence in enumerate(sentences) for i, head in enumerate(sentence.heads) if head]
    count, places = round(PLANTED * sum(len(s.words) for s in sentences)), iter(rng.sample(words, len(words)))
    for done, column in enumerate(("heads", "relations", "tags"), 1):
        values = sorted({value for sentence in sentences for value in getattr(sentence, column)} - {"root"})
        while len(changed) < done * count:
            n, i = next(places)
            old = getattr(sentences[n], column)
            choices = range(1, len(old) + 1) if column == "heads" else values
            columns = [(*old[:i], value, *old[i + 1 :]) for value in choices if value != old[i]]
            if columns := [
                candidate for candidate in columns if column != "heads" or not word_on_a_cycle(candidate)
            ]:
                sentences[n] = replace(sentences[n], **{column: rng.choice(columns)})
                changed.add((sentences[n].where, i + 1))
    return sentences, changed


def judged(
    sentences: list[Sentence], settings: Sequence[str], auxiliary: AuxiliaryData
) -> list[annotation_errors.Judged]:
    """As `review --cross-validate` does."""
    found = []
    for rest, held_out in folds(sentences, 5):
        fold = replace(with_own_dev(rest), test=held_out)
        pipeline = fitted(fold, settings, auxiliary)
        found += review.judged(pipeline, held_out, False, "accurate")
    return found


def share_found(found: Sequence[annotation_errors.Judged], changed: set[tuple[str, int]]) -> float:
    top = annotation_errors.ranked(found)[
        : round(LOOKED_AT * sum(len(sentence.result.words) for sentence in found))
    ]
    return (
        100
        * len(changed & {(suspect.result.sentence.where, suspect.annotated[2]) for suspect in top})
        / len(changed)
    )


def find_errors(output: Path) -> None:
    samples = [planted(shuffled("French", seed)[:REVIEWED], random.Random(seed)) for seed in SEEDS]

    def share(settings: Sequence[str], auxiliary: AuxiliaryData) -> float:
        return statistics.fmean(
            share_found(judged(sample, settings, auxiliary), changed) for sample, changed in samples
        )

    runs.table(
        ["Linear", "Encoder after EWT"],
        [[share(LINEAR, AuxiliaryData()), share(ENCODER, after("English", ENCODER))]],
    )


def curve(output: Path) -> None:
    models = {
        "encoder, after EWT": (ENCODER, after("English", ENCODER)),
        "linear": (LINEAR, AuxiliaryData()),
    }
    curves = {
        name: {size: las("French", settings, auxiliary, size) for size in SIZES if size or auxiliary.source}
        for name, (settings, auxiliary) in models.items()
    }
    runs.table(
        ["", *map(str, SIZES)],
        ([name, *(curve.get(size, "") for size in SIZES)] for name, curve in curves.items()),
    )
    PLOT.write_text(plot(curves), "utf-8")


@svg
def plot(curves: dict[str, dict[int, float]]) -> Figure:
    figure = Figure((5.5, 3.2))
    axes = figure.subplots()
    for (name, points), marker in zip(curves.items(), "os", strict=True):
        axes.plot(list(points), list(points.values()), marker=marker, label=name)
    axes.set_xscale("symlog", linthresh=10, linscale=0.4)
    axes.set(xlabel="annotated French sentences", ylabel="dev LAS", ylim=(0, 100))
    axes.set_xticks(SIZES, map(str, SIZES))
    axes.legend()
    return figure


def main() -> None:
    studies = {
        "linear": linear,
        "list": word_list,
        "encoder": encoder,
        "init": init,
        "review": find_errors,
        "curve": curve,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("studies", nargs="+", choices=list(studies))
    parser.add_argument("--output", type=Path, default=Path("outputs/little_data"), help="where the runs go")
    parser.add_argument("--threads", type=int, default=threads.cores())
    args = parser.parse_args()
    with threads.limit(args.threads):
        for study in args.studies:
            studies[study](args.output)


if __name__ == "__main__":
    main()
