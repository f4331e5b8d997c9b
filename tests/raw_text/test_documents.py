"""A corpus keeps its documents, and each token its place."""

import re
from pathlib import Path

import pytest

from tagstruct import load

PAGES = {"a one.txt": "\n\n\nShe didn't  go.\r\nIt rained.\n\nNobody minded.", "b.txt": "The café shut.\n"}


@pytest.fixture
def folder(write):
    paths = [write(f"pages/{name}", text) for name, text in PAGES.items()]
    return Path(paths[0]).parent


def documents(output):
    return re.findall(r"^# newdoc id = (.*)\n", output, re.M)


def test_each_token_can_be_traced_to_its_file_and_characters(tagstruct, universal_model, folder):
    output = tagstruct("parse", universal_model, folder, "--from", "text", "--offsets", "-k", 2)
    assert documents(output) == [str(folder / name) for name in PAGES]
    for text, tables in zip(PAGES.values(), output.split("# newdoc id")[1:], strict=True):
        places = re.findall(r"^[\d-]+\t([^\t]+)\t.*TokenRange=(\d+):(\d+)$", tables, re.M)
        assert all(text[int(start) : int(end)] == form for form, start, end in places)
        assert "".join(form for form, *_ in dict.fromkeys(places)) == "".join(text.split())
    alone = tagstruct("parse", universal_model, folder / "b.txt", "--from", "text")
    assert "newdoc" not in alone and "TokenRange" not in alone


def test_a_table_keeps_its_own_documents(tagstruct, mst2_model, write):
    row = "1\tGo\t_\t_\t_\t_\t_\t_\t_\t_\n\n"
    named, bare = write("own.conllu", f"# newdoc id = mine\n{row}"), write("bare.conllu", row * 2)
    assert documents(tagstruct("parse", mst2_model, named, bare, write("c.mrg", "(S (V Go))"))) == [
        "mine",
        bare,
        bare.replace("bare.conllu", "c.mrg"),
    ]
    assert "only raw text has offsets" in tagstruct("parse", mst2_model, named, "--offsets", status=1)


def test_an_undecodable_file_is_skipped_whole_or_in_shards(tagstruct, universal_model, folder, write):
    write("pages/aa.txt", "It sank.\n\nLe café.\n".encode("latin-1"))
    command = "parse", universal_model, folder, "--from", "text"
    assert "aa.txt, line 3: not utf-8" in tagstruct(*command, status=1)
    output = tagstruct(*command, "--skip-bad")
    assert (
        len(documents(output)) == 3 and "# text = It sank." in output and "# text = The café shut." in output
    )
    assert re.search(r"# skipped = the rest of the file: .*aa.txt, line 3: not utf-8", output)
    assert "".join(tagstruct(*command, "--skip-bad", "--shard", f"{i}/5") for i in range(1, 6)) == output


def test_records_have_a_row_for_each_word(universal_model, tag_parser):
    [_, result] = load(universal_model).parse_text(["Go.", "  She left."], probabilities=True)
    first, *others = result.records()
    assert len(others) == 2 and first.pop("head_probability") >= first.pop("relation_probability") > 0
    assert first == {
        **{"file": "text 2", "document": 1, "sent_id": "2-1", "id": 1, "form": "She", "lemma": "she"},
        **{"upos": "PRON", "xpos": "PRP", "feats": "_", "head": 2, "deprel": "nsubj", "start": 2, "end": 5},
    }
    of_words, empty = tag_parser.parse([["She", "left"], []])
    assert list(of_words.records()[0]) == list(first) and empty.records() == []
    assert of_words.records()[0].items() >= {"upos": None, "xpos": "PRP", "start": None}.items()
