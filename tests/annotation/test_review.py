import base64
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

from tagstruct.runtime import threads
from tagstruct.training import folds
from tagstruct.treebank import corpora, format_tree, read
from tagstruct.treebank.formats.conllu import format_conllu


def spoilt(sentence):
    """Its first word hangs from its last."""
    return replace(sentence, heads=(len(sentence.words), *sentence.heads[1:]))


def test_a_wrong_arc_comes_first_with_its_line(tagstruct, mst2_model, mst2_parser, write):
    parses = [result._as_sentence() for result in mst2_parser.parse(corpora.demo().dev[:5])]
    text = "".join(map(format_conllu, [*parses[:4], spoilt(parses[4])]))
    path = write("tables.conllu", text)
    [found] = json.loads(tagstruct("review", mst2_model, path, "--json"))["suspects"]
    assert found["file"] == path
    assert text.splitlines()[found["line"] - 1].startswith(f"1\t{parses[4].words[0]}\t")
    assert (found["annotated"]["head"], found["alternative"]["head"]) == (
        len(parses[4].words),
        parses[4].heads[0],
    )
    assert found["probability"] < 0.1 < found["alternative_probability"]
    assert tagstruct("review", mst2_model, path).startswith(f"{path}, line {found['line']}: ")


def test_cross_validation_finds_an_error_that_the_model_has_learned(
    tagstruct, tables, briefly, write, tmp_path
):
    path = write("train.conllu", "".join(map(format_conllu, [spoilt(tables[0]), *tables[1:80]])))
    tagstruct("train", *briefly, "data=files", f"data.train={path}", f"output={tmp_path}/out")
    found = json.loads(tagstruct("review", tmp_path / "out/model", path, "--cross-validate", "--json"))
    assert 3 in [suspect["line"] for suspect in found["suspects"][: len(found["suspects"]) // 2]]
    assert len(found["suspects"]) > len(
        json.loads(tagstruct("review", tmp_path / "out/model", path, "--json"))["suspects"]
    )
    (tmp_path / "out/config.json").unlink()
    assert "no config.json" in tagstruct("review", tmp_path / "out/model", path, "--cross-validate", status=1)


def test_a_fold_chooses_nothing_on_what_it_judges_and_runs_as_the_run_did(
    tagstruct, mst2_model, tables, write, tmp_path, monkeypatch
):
    jobs, real = [], folds.train

    def watched(splits, rules, recipe, cache, auxiliary):
        jobs.append(({s.words for s in splits.train + splits.dev}, cache.folder, threads.count()))
        return real(splits, rules, recipe, cache, auxiliary)

    monkeypatch.setattr(folds, "train", watched)
    (tmp_path / "link").symlink_to(mst2_model)
    tagstruct(
        "review",
        tmp_path / "link",
        write("a.conllu", "".join(map(format_conllu, tables[:15]))),
        "--cross-validate",
    )
    words = [sentence.words for sentence in tables[:15]]
    assert jobs == [(set(words) - set(words[i : i + 3]), None, 1) for i in range(0, 15, 3)]


def test_a_wrong_tag_lemma_and_relation_come_before_the_models_own_errors(
    tagstruct, universal_model, universal, write
):
    sentences = [
        replace(s, conll_lines=None, identifier=f"s{n}") for n, s in enumerate(read(universal / "dev.conllu"))
    ]
    places = [(n, s.words.index("the")) for n, s in enumerate(sentences) if "the" in s.words][:3]
    for (n, i), (column, value) in zip(
        places, [("tags", "VERB"), ("lemmas", "teh"), ("relations", "nsubj")], strict=True
    ):
        cells = getattr(sentences[n], column)
        sentences[n] = replace(sentences[n], **{column: (*cells[:i], value, *cells[i + 1 :])})
    path = write("a.conllu", "".join(map(format_conllu, sentences)))
    found = json.loads(tagstruct("review", universal_model, path, "--json"))["suspects"]
    top = {
        (suspect["sent_id"], suspect["annotated"]["word"], suspect["layer"]): suspect
        for suspect in found[: len(found) // 5]
    }
    tag, lemma, arc = (
        top[f"s{n}", i + 1, layer] for (n, i), layer in zip(places, ["tags", "lemmas", "tree"], strict=True)
    )
    assert (tag["annotated"]["tag"], tag["alternative"]["tag"], lemma["alternative"]["lemma"]) == (
        "VERB",
        "DET",
        "the",
    )
    assert arc["annotated"]["relation"] == "nsubj" and tag["annotated"]["relation"] == "det"
    assert "has the lemma teh; the model has the" in tagstruct("review", universal_model, path)

    page = tagstruct("review", universal_model, path, "--html", "--top", "1")
    [picture] = re.findall(r'left: (\d+)px"></span><img [^>]*base64,([^"]*)"', page)
    texts = ElementTree.fromstring(base64.b64decode(picture[1])).findall("{*}text")
    column = [text.text for text in texts if text.get("x") == picture[0]]
    assert f"sent_id = {found[0]['sent_id']}" in page
    assert column[len(column) // 2] == found[0]["words"][found[0]["annotated"]["word"] - 1]
    assert (
        column[0] == found[0]["annotated"]["relation"] and column[-1] == found[0]["alternative"]["relation"]
    )


def test_a_wrong_bracket_has_its_rival(tagstruct, tag_model, tag_parser, write):
    [result] = tag_parser.parse([["She", "opened", "the", "door", "."]])
    path = write("a.mrg", format_tree(result.tree).replace("(VP", "(PP"))
    [found] = json.loads(tagstruct("review", tag_model, path, "--json"))["suspects"]
    assert found["annotated"] == {"label": "PP", "start": 1, "end": 4}
    assert found["alternative"] == {"label": "VP", "start": 1, "end": 4}
    assert "annotated (PP opened the door)" in tagstruct("review", tag_model, path)


def test_unannotated_sentences_go_from_the_least_sure(tagstruct, trained, write):
    path = write("new.tok", "She opened the door .\n\nof of blue running whom near whereas\n")
    for model in "tag", "mst1", "mst2":
        found = json.loads(tagstruct("review", trained(model), path, "--json"))["unsure"]
        assert [entry["line"] for entry in found] == [3, 1]
        assert sorted(found[0]["least_sure"]) == list(range(1, 8))


def test_the_page_draws_trees_and_keeps_text_as_text(tagstruct, mst2_model, tag_model, write, tmp_path):
    table = "<b>She\tPRP\t3\nopened\tVBD\t_\nit\tPRP\t_\n.\t.\t1\n"
    for model, path in (
        (mst2_model, write("a.conll", table)),
        (tag_model, write("a.mrg", "(PP (X <b>She) (X left))")),
    ):
        tagstruct("review", model, path, "-o", tmp_path / "page.html")
        page = (tmp_path / "page.html").read_text("utf-8")
        assert "&lt;b&gt;She" in page
        assert "<b>" not in page
        assert page.count("<img") >= 1
    assert "builds none" in tagstruct("review", mst2_model, path, status=1)
