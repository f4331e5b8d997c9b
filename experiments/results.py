"""Make the tables of docs/results.md from runs. Each is trained if need be, printed, and put in the page.

python experiments/results.py learners    # or any others; with none, all

A run that has finished is not repeated, so delete its folder to measure it again.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import runs
from omegaconf import OmegaConf

from tagstruct.report.runs import read_runs
from tagstruct.report.scores import figures
from tagstruct.report.seeds import by_seed
from tagstruct.tables import as_markdown
from tagstruct.training.config.schema import composed
from tagstruct.training.run.sweep import without_seed

PAGE = runs.ROOT / "docs/results.md"
SEEDS = 0, 1, 2

WSJ, CRAFT, EWT = "+experiment=wsj_sample", "+experiment=craft", "+experiment=ewt tags=predicted"
HUNGARIAN, FRENCH = "data=hungarian", "data=ud data.treebank=French-Sequoia"
RECIPES = {
    ("WSJ sample", "linear"): WSJ,
    ("WSJ sample", "linear student"): "+experiment=wsj_student",
    ("WSJ sample", "compact, with no teacher"): "data=wsj_sample model=span encoder=compact",
    ("WSJ sample", "compact"): "+experiment=wsj_compact",
    ("WSJ sample", "encoder"): f"{WSJ} encoder=pretrained",
    ("CRAFT", "linear"): CRAFT,
    ("CRAFT", "encoder"): f"{CRAFT} encoder=pretrained",
    ("EWT", "linear"): EWT,
    ("EWT", "compact"): "+experiment=ewt_compact",
    ("EWT", "encoder"): f"{EWT} encoder=pretrained",
    ("French Sequoia", "linear"): FRENCH,
    ("French Sequoia", "encoder"): f"{FRENCH} encoder=pretrained",
    ("Hungarian", "linear"): HUNGARIAN,
    ("Hungarian", "compact, with no teacher"): f"{HUNGARIAN} model=biaffine encoder=compact",
    ("Hungarian", "encoder"): f"{HUNGARIAN} encoder=pretrained",
}

SHORTENED = f"{WSJ} pruner.alpha=1e-2 pruner.floor=1e-2 pruner.folds=2 tagger.folds=2 model.passes=2"
COMPARISONS = {  # For each, the settings of its rows, the baseline first; and any score to show.
    "learners": (
        {f"optimizer={name}": "+experiment=hungarian" for name in ("perceptron", "mira", "eg", "margin")},
        "dev LAS",
    ),
    "order": ({f"model={name}": "+experiment=hungarian" for name in ("mst1", "mst2")}, ""),
    "thresholds": ({f"pruner.alpha={alpha}": WSJ for alpha in (0.001, 0.01, 0.0001)}, "dev F1"),
    "supervision": (
        {
            "model.labelled=false": f"{SHORTENED} model=mst2",
            "model.labelled=true": f"{SHORTENED} model=mst2",
            "features=with_spines": SHORTENED,
        },
        "dev UAS",
    ),
}
PRUNING = {
    ("pruning", "arcs_per_word"): "Arcs a word",
    ("pruning", "discarded"): "Discarded",
    ("pruning", "gold_coverage"): "Gold coverage",
    ("pruning", "oracle_f1"): "Oracle F1",
}


def trained(folder: Path, settings: Sequence[str]) -> Path:
    if not (folder / "metrics.json").exists():
        runs.train(folder, "threads=1", *settings)
    return folder


def accuracy(output: Path, settings: list[str]) -> list[list[object]]:
    table: list[list[object]] = [["Treebank", "Model", "Dev", "Test", "Dev, from raw text", "Minutes"]]
    for (treebank, model), recipe in RECIPES.items():
        name = re.sub(r"\W+", "_", f"{treebank} {model}").lower()
        [run] = read_runs([trained(output / name, [*recipe.split(), *settings])])
        scores = (run.metrics.get(split, {}).get(run.measure) for split in ("dev", "test", "dev_text"))
        table.append([treebank, model, *scores, round(run.metrics["seconds"] / 60)])
    return table


def comparison(name: str, output: Path, settings: list[str]) -> list[list[object]]:
    rows, score = COMPARISONS[name]
    folder = write_features(output.parent / "conf")
    for seed in SEEDS:
        for varied, shared in rows.items():
            of_run = *shared.split(), varied, f"seed={seed}", *settings, f"--config-dir={folder}"
            trained(output / f"{varied},seed={seed}", of_run)
    command = "report", str(output), "--table", "markdown", "--baseline", next(iter(rows))
    printed = subprocess.check_output([sys.executable, "-m", "tagstruct", *command], text=True)
    heading, _, *lines = (
        [cell.strip().replace("\\", "") for cell in line.split("|")[1:-1]] for line in printed.splitlines()
    )
    kept = [
        i
        for i, title in enumerate(heading)
        if re.fullmatch(f"run|{score}|dev .*(difference|interval|p)", title)
    ]
    by_name = {without_seed(line[0]): line for line in lines}
    table = [[heading[i] for i in kept], *([row, *(by_name[row][i] for i in kept[1:])] for row in rows)]
    if name == "thresholds":
        pruning = {figure[0]: figure[2:] for figure in figures(by_seed(read_runs([output])), PRUNING)}
        table = [[*line, *pruning[line[0]]] for line in table]
    return table


def write_features(folder: Path) -> Path:
    """`with_spines` has the dependency parser's templates, and only those of the TAG parser for spines."""
    tag, mst2 = (composed([f"model={name}"]).features for name in ("tag", "mst2"))
    parts = {name: tag.full[name] for name in ("spine", "attachment", "fit")}
    features = {**tag, "arcs": mst2.arcs, "labels": mst2.labels, "full": {**mst2.full, **parts}}
    (folder / "features").mkdir(parents=True, exist_ok=True)
    OmegaConf.save(features, folder / "features/with_spines.yaml")
    return folder.resolve()


def put_in_page(name: str, table: str) -> None:
    before, start, rest = PAGE.read_text("utf-8").partition(f"<!-- results.py {name} -->\n")
    if start:
        PAGE.write_text(before + start + table + re.sub(r"\A(\|.*\n)*", "", rest), "utf-8")


def main() -> None:
    names = ["accuracy", *COMPARISONS]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(names)}")
    parser.add_argument("--output", type=Path, default=Path("outputs/results"), help="where the runs go")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="settings for every run")
    args = parser.parse_args()
    if unknown := set(args.tables) - set(names):
        parser.error(f"there is no table {min(unknown)}; choose from {', '.join(names)}")
    for name in args.tables or names:
        folder = args.output / name
        table = as_markdown(
            accuracy(folder, args.set) if name == "accuracy" else comparison(name, folder, args.set)
        )
        print(table)
        put_in_page(name, table)


if __name__ == "__main__":
    main()
