"""Small training jobs, each in a temporary working folder."""

import logging
import subprocess
import sys
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import pytest

from tagstruct import cli

SMALL = [
    *("data=files", "data.train=train.mrg", "data.dev=dev.mrg", "output=out", "cache=cache", "threads=1"),
    *("tagger.folds=0", "pruner.folds=0", "tagger.passes=1", "pruner.passes=1", "model.passes=1"),
]


@pytest.fixture(scope="session")
def trees():
    """The demo treebank's training trees, each a line."""
    return (files("tagstruct.treebank") / "demo/train.mrg").read_text("utf-8").splitlines(keepends=True)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, trees):
    """A working folder with a small treebank, where W&B has no account and sends nothing."""
    monkeypatch.chdir(tmp_path)
    Path("train.mrg").write_text("".join(trees[:24]), "utf-8")
    Path("dev.mrg").write_text("".join(trees[24:30]), "utf-8")
    for name in ("WANDB_API_KEY", "WANDB_IDENTITY_TOKEN_FILE", "WANDB_ENTITY", "WANDB_RUN_ID", "PTB_ROOT"):
        monkeypatch.delenv(name, raising=False)
    for name in ("NETRC", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR", "WANDB_CACHE_DIR"):
        monkeypatch.setenv(name, str(tmp_path / ".home" / name))
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")


def _merged(settings):
    """The small job's settings, with these in place of those that have the same key."""
    keys = {setting.partition("=")[0] for setting in settings}
    return [*(small for small in SMALL if small.partition("=")[0] not in keys), *settings]


@pytest.fixture
def train(capsys):
    """A function that trains in this process, checks the exit status, and returns the messages."""

    def run(*settings, status=0):
        capsys.readouterr()
        returned = cli.main(["train", *_merged(settings)])
        messages = capsys.readouterr().err
        assert returned == status, messages
        return messages

    return run


@pytest.fixture
def launch():
    """Like `train`, in a process of its own that is started as `python PROGRAM`."""

    def run(*settings, status=0, program=("-m", "tagstruct.train")):
        command = [sys.executable, *program, *_merged(settings)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=900)
        assert done.returncode == status, done.stderr
        return done.stderr

    return run


@pytest.fixture
def weights():
    """A function from a run's folder to the bytes of each component's weights."""

    def read(output):
        paths = list(Path(output, "model").glob("*/weights.safetensors"))
        assert paths
        return {path.parent.name: path.read_bytes() for path in paths}

    return read


@pytest.fixture
def on_message():
    """A context in which `action` is called when a job in this process logs a line that starts so."""

    @contextmanager
    def hooked(start, action):
        class Hook(logging.Handler):
            def emit(self, record):
                if record.getMessage().startswith(start):
                    action()

        logging.getLogger("tagstruct").addHandler(hook := Hook())
        try:
            yield
        finally:
            logging.getLogger("tagstruct").removeHandler(hook)

    return hooked
