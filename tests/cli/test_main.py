import argparse
import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tagstruct import cli


def python(*argv, **options):
    return subprocess.run([sys.executable, *argv], capture_output=True, text=True, check=True, **options)


def test_help_imports_nothing_heavy():
    result = python("-X", "importtime", "-m", "tagstruct", "--help")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "evaluate" in result.stdout and "argparse" in imported
    assert imported.isdisjoint({"torch", "nltk", "numpy", "numba", "hydra"})


def test_every_option_has_help():
    commands = argparse.ArgumentParser().add_subparsers()
    for module in cli.COMMANDS:
        module.add_command(commands)
    for command in commands.choices.values():
        assert all(action.help for action in command._actions)
        assert command.format_help()


def test_train_leaves_its_arguments_to_hydra(tagstruct, monkeypatch):
    calls = []
    monkeypatch.setitem(sys.modules, "tagstruct.training.run.launch", SimpleNamespace(main=calls.append))
    tagstruct("train", "-m", "+experiment=x", "a=1,2", "--help")
    tagstruct("train")
    assert calls == [["-m", "+experiment=x", "a=1,2", "--help"], []]


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (KeyboardInterrupt(), 130, ""),
        (OSError(28, "No space left", "out"), 1, "tagstruct: out: No space left\n"),
    ],
)
def test_no_traceback(tagstruct, monkeypatch, error, status, message):
    def fail(args):
        raise error

    monkeypatch.setattr("tagstruct.cli.check.run", fail)
    assert tagstruct("check", "x", status=status) == message


def test_standard_input():
    result = python("-m", "tagstruct", "check", "-", "--json", input="(S (NP (N a)) (VP (V b)))\n")
    assert json.loads(result.stdout)["tokens"] == 2


def test_a_closed_pipe_ends_quietly():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-m", "tagstruct", "check", "-", "--from", "trees"], **pipes
    ) as process:
        process.stdout.close()
        process.stdin.write(b"(NP (NN a))\n")
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
