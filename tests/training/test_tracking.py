"""W&B, read back from the files of real offline runs."""

import json
import runpy
import struct
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from wandb.proto.wandb_internal_pb2 import Record

WANDB = "logger=wandb"
EXPERIMENTS = Path(__file__).parents[2] / "experiments"
BLOCK, HEADER = 32_768, 7


def records(path):
    """A `.wandb` file is a header and then a LevelDB log, whose records may span blocks."""
    data, at, pending = path.read_bytes(), HEADER, b""
    while at + HEADER <= len(data):
        if BLOCK - at % BLOCK < HEADER:
            at += BLOCK - at % BLOCK
            continue
        _, size, kind = struct.unpack_from("<IHB", data, at)
        pending += data[at + HEADER : at + HEADER + size]
        at += HEADER + size
        if kind in (1, 4):  # A whole record, or its last piece.
            yield Record.FromString(pending)
            pending = b""


def values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


@dataclass
class Run:
    path: Path

    def __post_init__(self):
        every = list(records(self.path))
        self.about = next(record.run for record in every if record.HasField("run"))
        self.config = values(self.about.config.update)
        self.rows = [values(record.history.item) for record in every if record.HasField("history")]
        self.status = [record.exit.exit_code for record in every if record.HasField("exit")]

    def curve(self, key):
        return [row[key] for row in self.rows if key in row]


def runs(output):
    return [Run(path) for path in sorted(Path(output).glob("wandb/offline-run-*/*.wandb"))]


def test_each_job_of_a_sweep_is_a_run_with_the_records_of_its_metrics(train):
    train(
        WANDB,
        "pruner.alpha=1e-2,1e-3",
        "model.passes=2",
        "pruner.optimizer=eg",
        "logger.sentences=true",
        "-m",
    )
    for alpha in (1e-2, 1e-3):
        output = Path(f"out/pruner.alpha={alpha}")
        [run], metrics = runs(output), json.loads((output / "metrics.json").read_text())
        assert (run.about.display_name, run.about.run_group, run.status) == (output.name, "out", [0])
        assert run.config["pruner"]["alpha"] == alpha
        for stage, name in (("full", "dev f1"), ("arcs", "duality gap"), ("tagger", "pass")):
            wanted = [record[name] for record in metrics["history"][stage]]
            assert run.curve(f"{stage}/{name.replace(' ', '_')}") == wanted
        for section in ("dev", "pruning"):
            assert {key: run.rows[-1][f"{section}/{key}"] for key in metrics[section]} == metrics[section]
        table = json.loads((run.path.parent / "files" / run.rows[-1]["worst_parses.path"]).read_text())
        predicted = [row[table["columns"].index("predicted")] for row in table["data"]]
        assert predicted == [entry["predicted"]["tree"] for entry in metrics["breakdown"]["worst"]] != []


@pytest.mark.parametrize(("model", "measure"), [("tag", "f1"), ("mst2", "las")])
def test_the_dashboard_shows_only_what_is_logged(model, measure, train):
    pytest.importorskip("wandb_workspaces")
    train(WANDB, f"model={model}", "pruner.optimizer=eg", "logger.sentences=true")
    logged = {key.removesuffix(".path") for row in runs("out")[0].rows for key in row}
    workspace = runpy.run_path(str(EXPERIMENTS / "dashboard.py"))["workspace"]("someone", "project", measure)
    shown = set()
    for panel in (panel for section in workspace.sections for panel in section.panels):
        if hasattr(panel, "table_name"):
            shown.add(panel.table_name)
        else:
            axes = [panel.x, *panel.y] if isinstance(panel.y, list) else [panel.x, panel.y]
            shown.update(getattr(axis, "name", axis) for axis in axes)
    assert {"pruning/alpha", f"pruning/oracle_{measure}", "worst_parses"} <= shown <= logged
    assert "pruning/gold_coverage" in workspace._to_model().model_dump_json()


def test_a_resumed_job_keeps_its_run_and_another_job_does_not(train, on_message):
    def interrupt():
        raise KeyboardInterrupt

    with on_message("arcs, pass 1", interrupt):
        train(WANDB, status=130)
    train(WANDB)
    train(WANDB, "seed=1", "overwrite=true")
    stopped, resumed, other = sorted(runs("out"), key=lambda run: run.path.stat().st_mtime_ns)
    assert stopped.about.run_id == resumed.about.run_id != other.about.run_id
    assert (stopped.status, resumed.status) == ([1], [0])
    assert stopped.curve("tagger/loss") == resumed.curve("tagger/loss") != []
    assert resumed.curve("_step") == list(range(len(resumed.rows)))


def test_without_a_key_the_run_is_offline_and_nothing_is_asked(train, monkeypatch):
    monkeypatch.delenv("WANDB_MODE")
    assert "no API key" in train(WANDB)
    assert runs("out")[0].curve("dev/f1")


def test_training_outlives_a_run_that_cannot_start(train, write):
    write("out/wandb", "a file in the way")
    assert "going on without W&B" in train(WANDB)
    assert Path("out/metrics.json").exists()


def test_training_outlives_the_death_of_the_service(train, on_message):
    earlier, killed = set(psutil.Process().children()), []

    def kill():
        killed.extend(set(psutil.Process().children()) - earlier)
        for service in killed:
            service.kill()

    with on_message("arcs, pass 1", kill):
        train(WANDB)
    assert killed
    assert Path("out/metrics.json").exists()
    train(WANDB, "output=next")
    assert runs("next")[0].status == [0]


def test_by_default_nothing_goes_to_wandb(train):
    train()
    assert not list(Path().rglob("wandb"))


def test_no_sentence_and_no_local_path_is_sent_and_a_long_name_is_cut(train, tmp_path):
    train(WANDB, f"data.dev={tmp_path}/dev.mrg", f"logger.group={'long' * 40}")
    [run] = runs("out")
    assert len(run.about.run_group) == 128 and run.config["data"]["dev"].endswith("/dev.mrg")
    files = [path.read_bytes() for path in (run.path.parent / "files").rglob("*") if path.is_file()]
    sent = b"".join(
        [*files, *(record.SerializeToString() for record in records(run.path) if is_sent(record))]
    )
    worst = json.loads(Path("out/metrics.json").read_bytes())["breakdown"]["worst"]
    assert worst and not any(" ".join(entry["words"]).encode() in sent for entry in worst)
    assert tmp_path.name.encode() not in sent and sys.prefix.encode() not in sent


def is_sent(record):
    """An artifact's record says where its file waits on this machine, and only the file goes."""
    return not record.HasField("artifact")
