"""`tagstruct report`, and the script that draws its threshold plot."""

import base64
import json
import runpy
import shutil
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tagstruct.cli import main

ROOT = Path(__file__).parents[2]
MARKUP = '<script>$\\x{&"日本\x01</b>$'


class Page(HTMLParser):
    """A report's tags, its table rows, and the texts in each picture, which must be well-formed."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.rows, self.pictures, self.text = set(), [], {}, ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        values = dict(attributes)
        assert "href" not in values
        if tag == "tr":
            self.rows.append([])
        if "src" in values:
            kind, content = values["src"].split(",")
            assert kind == "data:image/svg+xml;base64"
            picture = ElementTree.fromstring(base64.b64decode(content))
            self.pictures.setdefault(values["alt"], []).append(picture)

    def handle_data(self, data):
        self.text += data
        if self.lasttag in ("td", "th") and data.strip():
            self.rows[-1].append(data)

    def texts(self, alt):
        return {text.strip() for picture in self.pictures[alt] for text in picture.itertext()}


@pytest.fixture(scope="module")
def sweep(tmp_path_factory, briefly):
    folder = tmp_path_factory.mktemp("report")
    trees = (ROOT / "tagstruct/treebank/demo/train.mrg").read_text("utf-8").splitlines(keepends=True)
    (folder / "train.mrg").write_text("".join(trees[:24]), "utf-8")
    odd = f"(TOP (<i>$ (NN {MARKUP}) (NN cake\u00a0tin)))"
    (folder / "dev.mrg").write_text("".join(trees[24:26]) + odd, "utf-8")
    data = ["data=files", *(f"data.{split}={folder / split}.mrg" for split in ("train", "dev"))]
    assert main(["train", *data, *briefly, f"output={folder / 'out'}", "pruner.alpha=1e-1,1e-3", "-m"]) == 0
    assert main(["train", *data, *briefly, f"output={folder / 'arcs'}", "model=mst2"]) == 0
    return folder / "out"


def test_a_sweep_is_compared_in_one_file(sweep, tagstruct):
    assert tagstruct("report", sweep) == f"{sweep / 'report.html'}\n"
    page = Page(sweep / "report.html")
    metrics = json.loads((sweep / "pruner.alpha=0.1/metrics.json").read_text())
    scores, pruning = (row for row in page.rows if row[0] == "pruner.alpha=0.1")
    assert scores[1] == f"{metrics['dev']['f1']:.2f}"
    assert pruning[3] == f"{metrics['pruning']['gold_coverage']:.2f}"
    assert ["pruner.alpha", "0.001", "0.1"] in page.rows
    assert {"Oracle F1", "Dev F1", "0.001", "0.1"} <= page.texts("The threshold trade-off")
    assert {"full: dev F1", "pruner.alpha=0.1"} <= page.texts("Learning curves")
    assert "NP" in page.texts("Scores by label")
    assert "1-10" in page.texts("Scores by length")
    assert len(page.pictures["The gold parse"]) == len(page.pictures["The predicted parse"]) > 0
    marked = [
        node.text
        for picture in page.pictures["The gold parse"]
        for node in picture.iter()
        if node.get("fill") == "#d62728"
    ]
    assert "<i>$" in marked
    assert "TOP" not in marked


@pytest.mark.parametrize("name", ["out/pruner.alpha=0.1", "arcs"])
def test_words_and_names_are_shown_as_they_are(name, sweep, tagstruct, tmp_path):
    run = shutil.copytree(sweep.parent / name, tmp_path / "<u>run")
    page = Page(tagstruct("report", run, "-o", tmp_path / "page.html").strip())
    assert not page.tags & {"script", "link", "b", "i", "u"}
    assert MARKUP in page.text
    assert "<u>run" in page.text
    assert {MARKUP.replace("\x01", "\ufffd"), "cake\u00a0tin"} <= page.texts("The gold parse")
    assert "The threshold trade-off" not in page.pictures


def test_runs_of_different_models_share_a_page(sweep, tagstruct, tmp_path):
    page = Page(tagstruct("report", sweep, sweep.parent / "arcs", "-o", tmp_path / "page.html").strip())
    assert {"dev F1", "dev LAS"} <= set(page.rows[0])
    assert {row[0] for row in page.rows[1:4]} == {"arcs", "out/pruner.alpha=0.1", "out/pruner.alpha=0.001"}


def test_a_folder_with_no_usable_run_is_named(tagstruct, tmp_path, write, caplog):
    assert "no such folder" in tagstruct("report", tmp_path / "nowhere", status=1)
    write("job/config.json", "{}")
    assert "has no finished run" in tagstruct("report", tmp_path, status=1)
    assert "has not finished" in caplog.text
    write("job/metrics.json", '{"dev": ')
    assert "metrics.json is damaged" in tagstruct("report", tmp_path, status=1)


def test_the_script_draws_the_threshold_plot(sweep, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["plot", str(sweep), "-o", str(tmp_path / "images/plot.svg")])
    runpy.run_path(str(ROOT / "experiments/plot_thresholds.py"), run_name="__main__")
    assert "Gold arcs kept (%)" in ElementTree.parse(tmp_path / "images/plot.svg").getroot().itertext()
