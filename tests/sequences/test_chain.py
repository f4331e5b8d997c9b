"""`model=chain`, from training to every command."""

import json
import pickle
from dataclasses import replace
from itertools import product

import pytest
import torch

from tagstruct import UserError, load
from tagstruct.models.explanation import explain
from tagstruct.treebank import read
from tagstruct.treebank.schemes import labels_of, spans_of


def metrics_of(run):
    return json.loads((run / "metrics.json").read_bytes())


def dev_of(run):
    return list(read(run.parent / "dev.txt", columns=load(run / "model").columns))


@pytest.fixture(scope="module")
def from_words(chunker, train_chain):
    return train_chain(chunker.parent, columns="word,_,chunk", output="words")


def test_it_reaches_its_floors(chunker, from_words):
    assert metrics_of(chunker)["dev"]["f1"] > 88
    assert metrics_of(chunker)["dev"]["f1"] > metrics_of(from_words)["dev"]["f1"] > 72


@pytest.mark.parametrize("learner", ["perceptron", "mira", "eg", "adagrad"])
def test_each_learner(chunker, train_chain, learner):
    assert metrics_of(train_chain(chunker.parent, f"optimizer={learner}", output=learner))["dev"]["f1"] > 82


@pytest.mark.parametrize("scheme", ["IOB1", "IOE2", "BIOES"])
def test_a_scheme_changes_only_the_spelling(chunker, chunk_files, train_chain, scheme):
    run = train_chain(chunk_files(scheme))
    changed, usual = (load(folder / "model").parse(dev_of(folder)) for folder in (run, chunker))
    for result, other in zip(changed, usual, strict=True):
        assert result.layers["chunk"] == labels_of(spans_of(other.layers["chunk"]), len(other.words), scheme)


def test_the_chart_sums_over_just_the_well_formed_sequences(from_words):
    pipeline = load(from_words / "model")._pipeline
    chain, [sentence] = pipeline.last[1], [replace(dev_of(from_words)[0], words=("a", "big", "dog"))]
    problem = chain.problem(pipeline.batch([sentence]))
    scores = torch.randn(len(problem.scores()), generator=torch.Generator().manual_seed(0))
    totals = [
        chain._parts_of(problem, [chain.numbers[label] for label in labels]) @ scores
        for labels in product(chain.labels, repeat=3)
        if labels_of(spans_of(labels), 3, "BIOES") == labels
    ]
    assert float(problem.marginals(scores)[0]) == pytest.approx(float(torch.stack(totals).logsumexp(0)), 1e-4)


def test_parse_and_evaluate_give_the_score_of_training(chunker, tagstruct, tmp_path):
    gold, predicted = chunker.parent / "dev.txt", tmp_path / "predicted.txt"
    tagstruct("parse", chunker / "model", gold, "-o", predicted)
    assert predicted.read_text("utf-8").startswith("-DOCSTART- -X- O\n\n# a comment\n")
    scores = json.loads(tagstruct("evaluate", gold, predicted, gold, "--json"))
    assert scores["f1"] == pytest.approx(metrics_of(chunker)["dev"]["f1"])
    assert scores["second"]["f1"] == 100 and scores["bootstrap"]["f1"]["p_value"] < 0.05
    assert json.loads(tagstruct("check", gold, "--json"))["sentences"] == 60


def test_the_input_may_lack_the_learned_column_and_no_other(chunker, tagstruct, write):
    assert (
        tagstruct("parse", chunker / "model", write("a.txt", "The DT\ndog NN\n"))
        == "The DT B-NP\ndog NN I-NP\n\n"
    )
    message = tagstruct("parse", chunker / "model", write("b.tok", "The dog barked .\n"), status=1)
    assert "this model reads each word's pos" in message


def test_a_bad_sentence_keeps_its_place(chunker, tagstruct, write):
    path = write("a.txt", "The DT\ndog\n\nIt PRP\nran VBD\n")
    assert "line 2: 1 column(s)" in tagstruct("parse", chunker / "model", path, status=1)
    skipped, parsed, _ = tagstruct("parse", chunker / "model", path, "--skip-bad").split("\n\n")
    assert skipped.startswith("# skipped = ") and parsed.startswith("It PRP B-NP\n")


def test_a_model_of_words_takes_any_text(from_words, tagstruct, write):
    command = "parse", from_words / "model", write("a.txt", "The dog\n"), "--from", "text"
    assert tagstruct(*command) == tagstruct(*command, "--draw").removesuffix("\n") == "The B-NP\ndog I-NP\n\n"
    assert json.loads(tagstruct(*command, "--to", "json"))["layers"] == {"chunk": ["B-NP", "I-NP"]}
    assert "chunk=I-NP" in tagstruct(*command, "--to", "conllu")
    for option in ["--to", "trees"], ["-k", "2"], ["--probabilities", "--to", "json"], ["--keep-arcs"]:
        assert "has no parser" in tagstruct(*command, *option, status=1)
    parser = pickle.loads(pickle.dumps(load(from_words / "model")))
    assert [len(r.layers.get("chunk", ())) for r in parser.parse([["dog"] * 3000, [], ["a"]])] == [3000, 0, 1]


def test_explain_adds_up_and_shows_the_runner_up(chunker, from_words, tagstruct):
    parser, words = load(from_words / "model"), ["She", "saw", "the", "dog"]
    whole, compared = explain(parser, words), explain(parser, words, against=True)
    problem = parser._pipeline.last[1].problem(parser._pipeline.batch([whole.result.sentence]))
    with torch.no_grad():
        assert whole.score == pytest.approx(float(problem.best(problem.scores()) @ problem.scores()), 1e-3)
    assert compared.score >= compared.rival.score
    text = tagstruct("explain", chunker / "model", "The/DT dog/NN", "--top", "200")
    assert "dog [2] has the label I-NP" in text and "token.column1=NN + label=E-NP" in text
    assert "previous=B-NP + label=E-NP" in text
    assert "write each token as word/pos" in tagstruct("explain", chunker / "model", "The dog", status=1)


def test_a_sweep_and_its_report(chunker, train_chain, tagstruct):
    sweep = train_chain(chunker.parent, "model.passes=1,2", "-m", output="sweep")
    tagstruct("report", sweep)
    assert "dev F1" in (sweep / "report.html").read_text("utf-8")


@pytest.mark.parametrize("encoder", ["pretrained", "compact"])
def test_with_an_encoder_and_folds(chunker, train_chain, tiny_encoder, encoder):
    network = f"encoder={encoder}", f"pretrained={tiny_encoder}", "encoder.size=48", "optimizer.lr=1e-2"
    run = train_chain(chunker.parent, *network, "model.passes=4", "data.folds=2", output=encoder)
    assert metrics_of(run)["dev"]["f1"] > 40 and metrics_of(run)["cross_validation"]["mean"]["f1"] > 25
    for result in load(run / "model").parse(dev_of(run)):
        assert (
            labels_of(spans_of(result.layers["chunk"]), len(result.words), "IOB2") == result.layers["chunk"]
        )


def test_plain_labels_in_a_middle_column(chunker, train_chain, tagstruct):
    run = train_chain(chunker.parent, columns="word,pos,_", output="tags")
    assert metrics_of(run)["dev"]["accuracy"] > 80 and "f1" not in metrics_of(run)["dev"]
    assert tagstruct("parse", run / "model", run.parent / "dev.txt").splitlines()[3].count(" ") == 2


def test_a_treebanks_tags_from_raw_text(universal, tagstruct, tmp_path):
    data = "data=files", f"data.train={universal / 'train.conllu'}", "model=chain"
    assert "accuracy" in tagstruct("train", *data, f"output={tmp_path}", "cache=null", "threads=1")
    [result] = load(tmp_path / "model").parse_text("The ferry left.")
    assert result.tags == result.layers["tags"] == ("DET", "NOUN", "VERB", "PUNCT") and not result.heads
    assert "\tDET\t" in result.to_conllu()


def test_the_taggers_alone(universal, tagstruct, tmp_path, briefly):
    without = [f"model.components.{name}=null" for name in ("arcs", "labels", "full")]
    tagstruct(
        "train",
        "data=files",
        f"data.train={universal / 'train.conllu'}",
        *without,
        f"output={tmp_path}",
        *briefly,
    )
    [result] = load(tmp_path / "model").parse([["The", "ferries", "left"]])
    assert list(result.layers) == ["tags", "fine_tags", "morphology", "lemmas"] and result.lemmas[0] == "the"


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("model.layer=pos", "the column 'pos' is an input"),
        ("model.layer=entity", "there is no column 'entity'"),
        ("rerank=trees", "only a parser can have a reranker"),
        ("data.unlabelled=text.txt", "only a parser can learn from a teacher"),
        ("stack=mst2", "is for model=transition"),
        ("model=mst2", "use model=chain"),
    ],
)
def test_refusals(chunker, tagstruct, tmp_path, setting, message):
    data = "data=files", f"data.train={chunker.parent / 'train.txt'}", "data.columns=[word,pos,chunk]"
    assert message in tagstruct("train", *data, setting, f"output={tmp_path}", status=1)


def test_review_needs_a_parser(from_words, tagstruct):
    assert "has no parser" in tagstruct(
        "review", from_words / "model", from_words.parent / "dev.txt", status=1
    )


def test_spans_in_spacy(from_words):
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("tagstruct", config={"model": str(from_words / "model")})
    doc = nlp("The dog")
    assert [(span.text, span.label_) for span in doc.spans["chunk"]] == [("The dog", "NP")]


def test_sentences_without_the_inputs_are_refused(chunker):
    with pytest.raises(UserError, match="give the columns word pos"):
        list(load(chunker / "model").parse([["The", "dog"]]))
