"""The demo treebank as chunks in columns, and a labeller of them."""

from itertools import groupby

import pytest

from tagstruct import cli
from tagstruct.treebank import corpora
from tagstruct.treebank.formats.columns import format_columns
from tagstruct.treebank.schemes import labels_of


def chunks_of(sentence):
    """Runs of words that stand directly in one NP or VP."""
    parents, spans, start = [leaf[:-2] for leaf in sentence.tree.treepositions("leaves")], [], 0
    for parent, words in groupby(parents):
        end = start + len(list(words))
        if sentence.tree[parent].label() in ("NP", "VP"):
            spans.append((sentence.tree[parent].label(), start, end))
        start = end
    return spans


@pytest.fixture(scope="session")
def chunk_files(tmp_path_factory):
    """A function from a scheme to a folder with train.txt and dev.txt, in the columns word, pos and chunk."""
    demo = corpora.demo()

    def make(scheme="IOB2"):
        folder = tmp_path_factory.mktemp(scheme)
        for name, sentences in {"train": demo.train, "dev": demo.dev + demo.test}.items():
            tables = ([s.words, s.tags, labels_of(chunks_of(s), len(s.words), scheme)] for s in sentences)
            text = "-DOCSTART- -X- O\n\n# a comment\n" + "".join(map(format_columns, tables))
            (folder / f"{name}.txt").write_text(text, "utf-8")
        return folder

    return make


@pytest.fixture(scope="session")
def train_chain():
    def train(folder, *settings, columns="word,pos,chunk", output="run"):
        data = [f"data.{split}={folder / split}.txt" for split in ("train", "dev")]
        job = [f"data.columns=[{columns}]", f"output={folder / output}", "cache=null", "threads=1"]
        assert cli.main(["train", "data=files", *data, *job, *settings]) == 0
        return folder / output

    return train


@pytest.fixture(scope="session")
def chunker(chunk_files, train_chain):
    return train_chain(chunk_files())
