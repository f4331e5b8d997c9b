"""A made-up inflecting language, small enough to learn in a moment."""

import random
from itertools import product

import pytest

from tagstruct import cli, load
from tagstruct.treebank import Sentence
from tagstruct.treebank.formats.conllu import format_conllu

STEMS = ["".join(letters) for letters in product("bdgklmnpr", "aeiou", "lmnr", "bdp")]
random.Random(0).shuffle(STEMS)
ENDINGS = {("Nom", "Sing"): "us", ("Nom", "Plur"): "ix", ("Acc", "Sing"): "om", ("Acc", "Plur"): "az"}


def noun(rng, stems, case, number):
    stem = rng.choice(stems)
    return stem + ENDINGS[case, number], f"{stem}us", "NOUN", f"N{case[0]}", f"Case={case}|Number={number}"


def clause(rng, stems):
    """The order of the nouns is free. The verb does not show its number, which is that of its object."""
    number, other, stem = rng.choice(["Sing", "Plur"]), rng.choice(["Sing", "Plur"]), rng.choice(stems)
    verb = f"ge{stem}t", f"{stem}en", "VERB", "V", f"Number={number}"
    nouns = [(*noun(rng, stems, "Nom", other), "nsubj"), (*noun(rng, stems, "Acc", number), "obj")]
    rng.shuffle(nouns)
    rows = [nouns[0], (*verb, "root"), nouns[1], (".", ".", "PUNCT", "P", "_", "punct")]
    words, lemmas, tags, fine_tags, morphology, relations = zip(*rows, strict=True)
    columns = {"lemmas": lemmas, "fine_tags": fine_tags, "morphology": morphology, "relations": relations}
    return Sentence((words[0].title(), *words[1:]), tags, heads=(2, 0, 2, 2), **columns)


@pytest.fixture(scope="session")
def known():
    rng = random.Random(1)
    return [clause(rng, STEMS[:60]) for _ in range(150)]


@pytest.fixture(scope="session")
def unseen():
    """Sentences of which training has no noun and no verb."""
    rng = random.Random(2)
    return [clause(rng, STEMS[60:]) for _ in range(20)]


@pytest.fixture(scope="session")
def learn(tmp_path_factory, briefly):
    """A function from sentences to the folder of a run on them."""

    def run(sentences, *settings, name="train.conllu"):
        folder = tmp_path_factory.mktemp("morphology")
        (folder / name).write_text("".join(map(format_conllu, sentences)), "utf-8")
        keys = {setting.partition("=")[0] for setting in settings}
        usual = [setting for setting in briefly if setting.partition("=")[0] not in keys]
        data = ["data=files", f"data.train={folder / name}", f"output={folder / 'run'}"]
        assert cli.main(["train", *data, *usual, *settings]) == 0
        return folder / "run"

    return run


@pytest.fixture(scope="session")
def run(learn, known):
    return learn(known, "tagger.folds=2", "tagger.batch_tokens=40")


@pytest.fixture(scope="session")
def parser(run):
    return load(run / "model")
