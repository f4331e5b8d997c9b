"""A student learns from the treebank, and from a teacher's analyses of unlabelled text."""

import json
from pathlib import Path

import pytest

from tagstruct.training.overlap import unseen
from tagstruct.training.run import job
from tagstruct.training.transfer import student
from tagstruct.treebank import Sentence, corpora
from tagstruct.treebank.corpora import Splits
from tagstruct.treebank.formats.conllu import format_conllu
from tagstruct.treebank.surface import Piece, joined

QUICK_TEACHER = "student.teacher_settings=[tagger.folds\\=0,pruner.folds\\=0,model.passes\\=1]"


@pytest.fixture
def text():
    """The sentences that `tag_model` has learned, and one that the student is scored on."""
    demo = corpora.demo()
    lines = [" ".join(sentence.words) for sentence in [*demo.dev, *demo.test, demo.train[24]]]
    Path("text.tok").write_text("\n".join(lines) + "\n", "utf-8")
    return "data.unlabelled=text.tok"


def test_a_student_learns_the_teachers_trees_and_never_sees_its_dev_set(train, text, tag_model, tagstruct):
    def agreement(output):
        tagstruct("parse", f"{output}/model", "text.tok", "-o", f"{output}.mrg")
        return json.loads(tagstruct("evaluate", "teacher.mrg", f"{output}.mrg", "--json"))["f1"]

    tagstruct("parse", tag_model, "text.tok", "-o", "teacher.mrg")
    train("output=alone")
    messages = train(text, f"teacher={tag_model}")
    assert "left out 1 unlabelled sentence(s) that the treebank has too" in messages
    assert "training on 84 sentences" in messages
    assert agreement("out") > agreement("alone") + 10


def test_the_teachers_work_is_cached_or_done_in_shards(
    train, text, tag_model, tagstruct, weights, monkeypatch
):
    train(text, f"teacher={tag_model}")
    for i in 1, 2:
        tagstruct(
            "parse", tag_model, "text.tok", "--setting", "fast", "--shard", f"{i}/2", "-o", f"part{i}.mrg"
        )
    train("data.unlabelled=part*.mrg", "student.parsed=true", "output=sharded")
    assert weights("sharded") == weights("out")
    monkeypatch.setattr("tagstruct.training.transfer.distillation.Teacher._parse", None)
    train(text, f"teacher={tag_model}", "student.gold_weight=2", "output=heavier")
    assert weights("heavier") != weights("out")


def test_without_a_teacher_one_is_trained(train, write):
    write("page.txt", "The ferry left the harbour. She opened\nthe door.\n")
    messages = train("data.unlabelled=page.txt", "student.format=text", QUICK_TEACHER)
    assert "the teacher has 2 sentences to parse, 11 words" in messages
    assert Path("out/teacher/model/model.json").exists()


def test_each_fold_has_a_teacher_that_has_not_seen_it(train, text, tag_model, monkeypatch):
    learned_from, real = [], student.train

    def watched(splits, *others):
        learned_from.append({sentence.words for sentence in splits.train})
        return real(splits, *others)

    monkeypatch.setattr(student, "train", watched)
    train(text, QUICK_TEACHER, "data.folds=2")
    sentences = [sentence.words for sentence in corpora.demo().train[:24]]
    assert learned_from == [set(sentences[12:]), set(sentences[:12])]
    for given in f"teacher={tag_model}", "student.parsed=true":
        assert "may have learned from every fold" in train(text, given, "data.folds=2", status=1)


@pytest.mark.parametrize(
    ("words", "is_left_out"),
    [
        ("Il revient du marché avec l' eau .", True),
        ("Il revient de le marché avec l’eau", True),
        ("Titre Il revient du marché avec l' eau . Puis il dort .", True),
        ("revient du marché avec l' eau", True),
        ("Oui !", True),
        ("Il revient du marché avec des pommes .", False),
        ("Oui , dit - il .", False),
    ],
)
def test_a_sentence_of_the_treebank_is_known_under_any_tokeniser(words, is_left_out):
    forms = {
        "Il": "Il",
        "revient": "revient",
        "du": "de le",
        "marché": "marché",
        "avec": "avec",
        "l'eau.": "l' eau .",
    }
    surface = joined([Piece(form, tuple(parts.split())) for form, parts in forms.items()])
    dev = [Sentence(tuple(" ".join(forms.values()).split()), surface=surface), Sentence(("Oui", "."))]
    assert (not list(unseen([Sentence(tuple(words.split()))], Splits([], dev, None)))) == is_left_out


def test_what_cannot_teach_is_refused(train, text, tag_model, mst2_model, write):
    assert "add data.unlabelled" in train(f"teacher={tag_model}", status=1)
    assert "no such file" in train("data.unlabelled=missing.txt", status=1)
    assert "needs model=tag" in train(text, f"teacher={mst2_model}", status=1)
    other_tags = {"tags": ["NOUN"] * 99, "heads": range(99), "relations": ["dep"] * 99}
    tables = (
        format_conllu(s, {name: column[: len(s.words)] for name, column in other_tags.items()})
        for s in corpora.demo().train[:9]
    )
    data = f"data.train={write('train.conllu', ''.join(tables))}", "data.dev=train.conllu"
    assert "not the treebank's" in train(*data, text, f"teacher={mst2_model}", status=1)


def test_a_teacher_with_both_trees_teaches_the_students_kind(train, write, monkeypatch):
    def watched(splits, rules, recipe, cache, auxiliary, report):
        taught.extend(auxiliary.taught)
        return real(splits, rules, recipe, cache, auxiliary, report)

    taught, real = [], job.train
    monkeypatch.setattr(job, "train", watched)
    train(f"data.unlabelled={write('text.tok', 'Nobody minded it .')}", "teacher=english")
    assert [(s.tags, s.heads, s.tree[0].label()) for s in taught] == [(("NN", "VBD", "PRP", "."), None, "S")]
