"""A made-up language with what makes tokenising hard, and a model of it."""

import random
from dataclasses import replace

import pytest

from tagstruct import cli, load
from tagstruct.text.tokens import Surface, Token
from tagstruct.treebank import Sentence
from tagstruct.treebank.formats.conllu import format_conllu

IDEOGRAPHS = ["山水", "人", "大学生", "日月", "火", "天下"]


def phrase(rng):
    """Tokens: each with its words, and whether a space follows."""
    noun = "".join(rng.choice("bfgkmpst") + rng.choice("aio") for _ in range(rng.randint(2, 3)))
    words, number = rng.choices(IDEOGRAPHS, k=3), f"{rng.randint(1, 99)} 000"
    return rng.choice(
        [
            [(noun, [noun], True)],
            [("du", ["de", "le"], True), (noun, [noun], True)],
            [("Dr.", ["Dr."], True), (noun.title(), [noun.title()], True)],
            [("l'", ["l'"], False), (noun, [noun], True)],
            [(noun + "lu", [noun, "lu"], True)],
            [(number, [number], True)],
            [(word, [word], i == 2) for i, word in enumerate(words)],
        ]
    )


def sentence(rng):
    tokens = [("Eh", ["Eh"], True), *(token for _ in range(4) for token in phrase(rng))]
    tokens[-1:] = (*tokens[-1][:2], False), (".", ["."], False)
    text, placed = "", []
    for form, words, space in tokens:
        placed.append(Token(len(text), len(text) + len(form), tuple(words)))
        text += form + " " * space
    words = tuple(word for token in placed for word in token.words)
    n = len(words)
    tree = {"heads": tuple(range(n)), "relations": ("root", *["dep"] * (n - 1))}
    return Sentence(words, ("X",) * (n - 1) + ("PUNCT",), surface=Surface(text, tuple(placed)), **tree)


@pytest.fixture(scope="session")
def made_up(tmp_path_factory):
    """The folder with `train.conllu` and `dev.conllu`."""
    folder, rng = tmp_path_factory.mktemp("made-up"), random.Random(0)
    for name, count in ("train", 200), ("dev", 20):
        tables = (format_conllu(replace(sentence(rng), identifier=str(i))) for i in range(count))
        (folder / f"{name}.conllu").write_text("".join(tables), "utf-8")
    return folder


@pytest.fixture(scope="session")
def learned_model(made_up, briefly):
    data = [f"data.{name}={made_up / name}.conllu" for name in ("train", "dev")]
    assert cli.main(["train", "data=files", *data, "model=mst2", f"output={made_up / 'run'}", *briefly]) == 0
    return made_up / "run/model"


@pytest.fixture(scope="session")
def learned(learned_model):
    return load(learned_model)
