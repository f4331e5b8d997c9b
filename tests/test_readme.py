"""The README's examples run and print what it shows, and the manual names every option."""

import argparse
import doctest
import os
import re
import subprocess
import sysconfig
from itertools import pairwise
from pathlib import Path

from tagstruct import cli
from tagstruct.grammar import HeadRules, extract
from tagstruct.treebank import corpora
from tagstruct.treebank.formats.conllu import format_conllu

ROOT = Path(__file__).parents[1]


def table(sentence):
    derivation = extract(sentence.tree, HeadRules.collins())
    return format_conllu(sentence, {"heads": derivation.heads, "relations": derivation.relations()})


def test_examples(write, tmp_path, monkeypatch):
    """A `text` block is the end of the output of the `sh` block before it."""
    demo = corpora.demo()
    write("train.conllu", "".join(map(table, demo.test)))
    write("dev.conllu", "".join(map(table, demo.dev)))
    write("page.txt", "It rained. Nobody\nminded.\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)

    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", readme, re.MULTILINE | re.DOTALL)
    for (language, code), (following, shown) in pairwise([*blocks, ("", "")]):
        if language == "sh":
            done = subprocess.run(["sh", "-ec", code], capture_output=True, encoding="utf-8")
            assert done.returncode == 0, done.stderr
            if following == "text":
                assert re.sub(" +\n", "\n", done.stdout).rstrip().endswith(shown.rstrip()), done.stdout
        elif language == "pycon":
            examples = doctest.DocTestParser().get_doctest(code, {}, "README.md", None, 0)
            failed, attempted = doctest.DocTestRunner().run(examples)
            assert attempted and not failed
    assert len(Path("page.mrg").read_text().splitlines()) == 2
    assert Path("outputs/sweep/report.html").exists()


def test_the_manual_names_every_option():
    manual = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    commands = argparse.ArgumentParser().add_subparsers()
    for module in cli.COMMANDS:
        module.add_command(commands)
    options = {name for parser in commands.choices.values() for name in parser._option_string_actions}
    assert options - set(re.findall(r"`(-[-\w]+)", manual)) == {"-h"}
