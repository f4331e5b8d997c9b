"""A job that is killed, or runs out of disk, and is started again."""

import json
from pathlib import Path

import pytest

from tagstruct.training.loop import TrainingLoop

resource = pytest.importorskip("resource")

STAGES = ["tagger", "retagger", "spines", "arcs", "labels", "full"]
TWO_PASSES = [
    *(f"{stage}.{key}" for stage in ("tagger", "pruner", "model") for key in ("passes=2", "batch_tokens=80")),
    *("tagger.folds=2", "pruner.folds=2"),
]

# Starts the same job once for each moment, and kills it when it logs, or is about to rename, something that
# has that text. The jobs are forked, which spares each the import of torch.
KILLER = """
import logging, os, signal, sys
import torch._dynamo, tagstruct.train, tagstruct.training.run.job

def watch(text):
    if moment in text:
        os.kill(os.getpid(), signal.SIGKILL)

class Watch(logging.Handler):
    def emit(self, record):
        watch(record.getMessage())

for moment in sys.argv[1].split(";"):
    if os.fork() == 0:
        logging.getLogger("tagstruct").addHandler(Watch())
        sys.addaudithook(lambda event, args: event == "os.rename" and watch(os.fspath(args[0])))
        sys.exit(tagstruct.train.main(sys.argv[2:]))
    assert os.waitstatus_to_exitcode(os.wait()[1]) == -signal.SIGKILL, moment
"""


def history(output):
    return json.loads(Path(output, "metrics.json").read_text())["history"]


@pytest.fixture
def passes(monkeypatch):
    """A list that grows by one with each pass that is really made."""
    made, make = [], TrainingLoop._pass
    monkeypatch.setattr(
        TrainingLoop, "_pass", lambda *args, **kwargs: made.append(1) or make(*args, **kwargs)
    )
    return made


def test_a_kill_in_every_stage_leaves_the_weights_unchanged(train, launch, weights):
    train(*TWO_PASSES, "output=undisturbed", "cache=null")
    # The first is within a checkpoint of one of the tagger's folds, and the last is within saving.
    moments = [".12.pt.", *(f"{stage}, pass 1" for stage in STAGES[1:]), ".model."]
    messages = launch(*TWO_PASSES, "threads=2", program=("-c", KILLER, ";".join(moments)))
    # The first job may die before any checkpoint is whole, and the last leaves only finished stages.
    assert messages.count("going on from a checkpoint") >= len(moments) - 2
    assert not Path("out/model").exists()
    assert train(*TWO_PASSES).count("found in the cache") == len(STAGES)
    assert weights("out") == weights("undisturbed")
    assert history("out") == history("undisturbed")
    assert not list(Path("cache").glob("*.*.pt"))
    assert not list(Path().rglob("*draft*"))


@pytest.mark.parametrize("optimizer", ["perceptron", "mira", "eg", "adam"])
def test_every_learner_goes_on_from_its_checkpoint(optimizer, train, weights, on_message, passes):
    def interrupt():
        raise KeyboardInterrupt

    settings = f"optimizer={optimizer}", "model.passes=2", "model.batch_tokens=80"
    train(*settings, "output=undisturbed", "cache=null")
    with on_message("full, pass 1", interrupt):
        train(*settings, status=130)
    passes.clear()
    train(*settings)
    assert len(passes) == 1
    assert weights("out") == weights("undisturbed")
    assert history("out") == history("undisturbed")


@pytest.fixture
def full_disk(train, on_message):
    """A function that trains, on a disk that takes no large file from the given message on."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def run(message, *settings):
        try:
            with on_message(message, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))):
                return train(*settings, status=1)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    return run


def test_a_full_disk_leaves_the_last_checkpoint_whole(train, full_disk, weights, passes):
    train("model.passes=2", "output=undisturbed", "cache=null")
    assert "is the disk full?" in full_disk("full, pass 1", "model.passes=2").splitlines()[-1]
    assert not list(Path("cache").glob(".*"))
    passes.clear()
    train("model.passes=2")
    assert len(passes) == 1
    assert weights("out") == weights("undisturbed")


def test_a_full_disk_leaves_the_old_model_with_its_own_records(train, full_disk):
    def contents():
        return {path: path.read_bytes() for path in Path("out").rglob("[!.]*.*")}

    train()
    before = contents()
    messages = full_disk("full, pass 1", "seed=1", "overwrite=true", "cache=null")
    assert "could not save the model" in messages.splitlines()[-1]
    assert contents() == before
