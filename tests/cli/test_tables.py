"""From a sweep over seeds to a table, and from a run's predictions to scores by label."""

import csv
import io
import json
import shutil
import statistics
from pathlib import Path

import pytest

from tagstruct.cli import main
from tagstruct.tables import as_csv, as_latex, as_markdown
from tagstruct.training.run.league import table as league_table
from tagstruct.training.run.sweep import Place

DEMO = Path(__file__).parents[2] / "tagstruct/treebank/demo"


@pytest.fixture(scope="module")
def sweep(tmp_path_factory, briefly, universal):
    folder = tmp_path_factory.mktemp("seeds")
    data = ["data=files", f"data.train={universal}/test.conllu", f"data.dev={universal}/dev.conllu"]
    settings = *data, *briefly, "tags=given", "model=mst1", "optimizer=perceptron,margin", "seed=1,2"
    assert main(["train", "-m", *settings, f"output={folder}"]) == 0
    return folder


def las(sweep, optimizer):
    return [
        json.loads(path.read_bytes())["dev"]["las"]
        for path in sweep.glob(f"optimizer={optimizer},*/metrics.json")
    ]


def test_seeds_are_one_row_with_a_difference_from_the_baseline(tagstruct, sweep):
    printed = tagstruct("report", sweep, "--table", "csv", "--baseline", "optimizer=perceptron")
    rows = {row["run"]: row for row in csv.DictReader(io.StringIO(printed))}
    base, other, scores = rows.pop("optimizer=perceptron"), rows.pop("optimizer=margin"), las(sweep, "margin")
    assert not rows and other["seeds"] == "2" and base["dev p"] == ""
    assert float(other["dev LAS"]) == pytest.approx(statistics.mean(scores))
    assert float(other["dev LAS deviation"]) == pytest.approx(statistics.stdev(scores))
    assert float(other["dev difference"]) == pytest.approx(float(other["dev LAS"]) - float(base["dev LAS"]))
    assert float(other["dev low"]) < float(other["dev difference"]) < float(other["dev high"])
    assert not (sweep / "report.html").exists()

    shown = f"{statistics.mean(scores):.2f} ± {statistics.stdev(scores):.2f}"
    assert f"| optimizer=margin | 2 | {shown} |" in tagstruct("report", sweep, "--table", "markdown")
    assert shown.replace("±", r"$\pm$") in tagstruct("report", sweep, "--table", "latex")
    page = tagstruct("report", sweep, "--baseline", "optimizer=perceptron", "-o", "-")
    assert shown in page and "dev 95% interval" in page
    assert "no row has" in tagstruct("report", sweep, "--baseline", "optimizer=eg", status=1)


@pytest.mark.parametrize("record", [{}, {"by_sentence": {"dev": {"right": "9", "of": "20", "digest": 0}}}])
def test_an_earlier_versions_run_or_one_sentence_gets_no_test(tagstruct, sweep, tmp_path, record):
    copy = shutil.copytree(sweep, tmp_path / "sweep")
    for path in copy.glob("*/metrics.json"):
        metrics = json.loads(path.read_bytes())
        del metrics["by_sentence"]
        path.write_text(json.dumps(metrics | record))
    printed = tagstruct("report", copy, "--table", "csv", "--baseline", "optimizer=perceptron")
    assert {(bool(row["dev difference"]), row["dev p"]) for row in csv.DictReader(io.StringIO(printed))} == {
        (True, ""),
        (False, ""),
    }


def test_the_league_and_wandb_group_seeds(sweep, tmp_path):
    for run in sweep.glob("optimizer=*"):
        shutil.copytree(run, tmp_path / run.name.replace("optimizer=", "entry="))
    heading, _, *rows = league_table(tmp_path).splitlines()
    assert (
        heading.startswith("| Parser | seeds |")
        and len(rows) == 2
        and all("| 2 |" in row and "±" in row for row in rows)
    )
    groups = [
        Place(name).group("s") for name in ("model=mst1,seed=1", "model=mst1,seed=2", "model=mst1", "seed=1")
    ]
    assert groups == ["s: model=mst1", "s: model=mst1", "s", "s"]


def test_users_text_stays_text():
    table = [["run", "score"], ["=cmd|a_b\n50% & \\x", -1.5], ["[1]", None]]
    assert list(csv.reader(io.StringIO(as_csv(table))))[1] == ["'=cmd|a_b 50% & \\x", "-1.5"]
    assert r"| =cmd\|a\_b 50% \& \\x | -1.50 |" in as_markdown(table)
    assert "=cmd\\textbar{}a\\_b 50\\% \\& \\textbackslash{}x & -1.50 \\\\\n{[}1{]} & " in as_latex(table)


def test_a_runs_predictions_give_its_scores_and_each_labels(tagstruct, sweep, universal, tag_model):
    for run, gold, name, measure in [
        (sweep / "optimizer=margin,seed=1", universal / "dev.conllu", "dev.conllu", "las"),
        (tag_model.parent, tag_model.parent.with_suffix(".mrg"), "dev.mrg", "f1"),
    ]:
        scores = json.loads(tagstruct("evaluate", gold, run / "predictions" / name, "--json", "--by-label"))
        assert scores[measure] == json.loads((run / "metrics.json").read_bytes())["dev"][measure]
        weights = [row["gold"] + row["predicted"] for row in scores["by_label"]]
        assert statistics.fmean([row["f1"] for row in scores["by_label"]], weights) == pytest.approx(
            scores[measure]
        )


def test_confusions_are_wrong_labels_in_the_right_place(tagstruct, write):
    gold = write("gold.mrg", "(S (NP_X (N a)) (VP (V b) (ADVP (R c))))")
    guess = write("guess.mrg", "(S (NP_X (N a) (V b)) (ADJP (R c)))")
    lines = [line.split() for line in tagstruct("evaluate", gold, guess, "--by-label").splitlines()]
    assert ["NP_X", "1", "1", "0.00", "0.00", "0.00"] in lines and ["S", "1", "1", *["100.00"] * 3] in lines
    assert [line for line in lines if "taken" in line] == [["1", "ADVP", "taken", "for", "ADJP"]]


def test_predictions_are_replaced_only_if_they_are_ours(tagstruct, briefly, tmp_path):
    data = "data=files", f"data.train={DEMO}/dev.mrg", f"data.dev={DEMO}/test.mrg"
    command, folder = (
        ("train", *briefly, *data, f"output={tmp_path}", "overwrite=true"),
        tmp_path / "predictions",
    )
    tagstruct(*command)
    (folder / "notes.txt").write_text("mine")
    tagstruct(*command, "model=mst1")
    assert sorted(path.name for path in folder.glob("[!.]*")) == ["dev.conllu", "notes.txt"]
    (folder / "dev.conllu").write_text("corrected")
    assert "dev.conllu is in the way" in tagstruct(*command, "model=mst1", status=1)
    assert (folder / "dev.conllu").read_text() == "corrected"


def test_parsers_with_other_headline_scores_are_compared_by_uas(tagstruct, tag_model, mst2_model):
    runs = tag_model.parent, mst2_model.parent
    printed = tagstruct("report", *runs, "--table", "csv", "--baseline", "model=mst2")
    mst2, tag = sorted(csv.DictReader(io.StringIO(printed)), key=lambda row: row["run"])
    assert float(tag["dev UAS difference"]) == pytest.approx(float(tag["dev UAS"]) - float(mst2["dev UAS"]))


def test_given_tags_have_no_score(tagstruct, sweep):
    for run in sweep, Path(__file__).parents[1] / "release/0.2/runs/transition":
        assert "tags" not in tagstruct("report", run, "--table", "csv").splitlines()[0]
    assert "accuracy" not in tagstruct("info", sweep / "optimizer=margin,seed=1/model")


@pytest.fixture
def separately(tagstruct, write, tmp_path):
    """Trains a small labeller in a folder of that name, with a dev set of that text."""

    def run(name, dev, *settings):
        files = write("train.txt", "a X\n\nb Y\n"), write("dev.txt", dev)
        data = f"data.train={files[0]}", f"data.dev={files[1]}"
        job = "data=files", *data, "data.columns=[word,tag]", "cache=null", f"output={tmp_path / name}"
        tagstruct("train", *job, *settings)
        return tmp_path / name

    return run


@pytest.mark.parametrize("edited", ["a X\nd Y\n", "a X\nc X\n"])
def test_seeds_of_different_dev_sets_are_not_averaged(tagstruct, separately, edited):
    runs = separately("one", "a X\nc Y\n", "seed=1"), separately("two", edited, "seed=2")
    rows = csv.DictReader(io.StringIO(tagstruct("report", *runs, "--table", "csv")))
    assert [row["seeds"] for row in rows] == ["1", "1"]


def test_a_baseline_among_separate_runs(tagstruct, separately):
    dev = "a X\nc Y\n\nb Y\nd X\n"
    usual, three = separately("usual", dev), separately("three", dev, "model.passes=3")
    command = "report", usual, three, "--table", "csv", "--baseline"
    rows = csv.DictReader(io.StringIO(tagstruct(*command, "model.passes=8")))  # The default for little data.
    assert {row["run"] for row in rows if row["dev difference"]} == {"three"}
    assert "usual (8); three (3)" in tagstruct(*command, "model.passes=5", status=1)
    assert "every row has" in tagstruct(*command, "model=chain", status=1)
