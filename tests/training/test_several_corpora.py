"""One network from several corpora: dependencies from one, phrases from another, a column from a third."""

import gc
import json
import pickle
import weakref
from pathlib import Path

import pytest
from filelock import FileLock

from tagstruct import cli, load
from tagstruct.components.parsers.dense.span import SpanParser
from tagstruct.metrics.brackets import score_brackets
from tagstruct.pipeline import deferred
from tagstruct.training.run import job
from tagstruct.treebank import Sentence, corpora, format_tree
from tagstruct.treebank.trees import phrase_spans

DEMO = corpora.demo()
WORDS = [sentence.words for sentence in DEMO.test]
NETWORK = "encoder=compact", "encoder.size=48", "encoder.dropout=0.1", "optimizer.lr=1e-2", "cache=null"


def nouns(sentences):
    return "".join(
        "".join(f"{word} {'B-N' if tag[:2] == 'NN' else 'O'}\n" for word, tag in s.tree.pos()) + "\n"
        for s in sentences
    )


def corpora_in(folder, universal):
    """The settings of three corpora, which share no sentence."""
    tables = [f"{table}\n\n" for table in (universal / "train.conllu").read_text("utf-8").split("\n\n")]
    files = {
        "data.train": "".join(tables[:80]),
        "data.more.trees.train": "".join(format_tree(s.tree) + "\n" for s in DEMO.train[80:160]),
        "data.more.trees.dev": "".join(format_tree(s.tree) + "\n" for s in DEMO.dev),
        "data.more.nouns.train": nouns(DEMO.train[160:220]),
    }
    for key, text in files.items():
        (folder / key).write_text(text, "utf-8")
    settings = [f"{key}={folder / key}" for key in files]
    return [*settings, f"data.dev={universal}/dev.conllu", "data.more.nouns.columns=[word,noun]"]


@pytest.fixture(scope="session")
def run(tmp_path_factory, universal, worker_id):
    shared = tmp_path_factory.getbasetemp()
    output = (shared if worker_id == "master" else shared.parent) / "trained-on-several"
    with FileLock(f"{output}.lock"):
        if not output.exists():
            data = corpora_in(tmp_path_factory.mktemp("several"), universal)
            settings = *NETWORK, "model=biaffine", "model.passes=12", "model.batch_tokens=200", "threads=1"
            assert cli.main(["train", "data=files", *data, *settings, f"output={output}"]) == 0
    return output


@pytest.fixture
def parser(run):
    return load(run / "model")


@pytest.fixture
def phrase_parses(monkeypatch):
    """The number of sentences in each batch whose phrases have been found."""
    counts, real = [], SpanParser.annotate

    def counted(self, batch, request):
        counts.append(len(batch.sentences))
        return real(self, batch, request)

    monkeypatch.setattr(SpanParser, "annotate", counted)
    return counts


def test_each_corpus_teaches_its_layers_and_is_scored_on_them(run, tagstruct):
    metrics = json.loads((run / "metrics.json").read_bytes())
    trees, column = (metrics["more"][name]["dev"] for name in ("trees", "nouns"))
    assert metrics["dev"]["las"] > 50 and "f1" not in metrics["dev"] and metrics["dev"]["sentences"] == 30
    assert trees["f1"] > 50 and column["f1"] > 60 and "las" not in trees | column
    record = metrics["history"]["network"][-1]
    judged = record["dev las"], record["dev trees f1"], record["dev nouns f1"]
    assert list(record)[2] == "dev mean" and record["dev mean"] == pytest.approx(sum(judged) / 3)
    assert "trees dev" in tagstruct("info", run / "model")


def test_a_result_has_every_layer_on_the_same_words(parser):
    [result] = parser.parse_text("She opened the door.")
    assert result.layers.keys() >= {"dependencies", "phrases", "noun", "lemmas"}
    assert result.tree.pos() == list(zip(result.words, result.fine_tags, strict=True))
    assert result.tags[0] == "PRON" and result.relations[0] == "nsubj"
    assert [(phrase.text, phrase.offsets) for phrase in result.phrases("NP")][-1] == ("the door", (11, 19))
    assert "\tnsubj\t" in result.to_conllu() and "noun=B-N" in result.to_conllu()


def test_both_parsers_are_calibrated(parser):
    components = parser._pipeline.components
    assert all((components[name].temperatures != 1).any() for name in ("phrases", "full"))


def test_phrases_are_found_once_and_only_when_asked_for(parser, phrase_parses):
    results = list(parser.parse(WORDS))
    assert all(r.to_conllu() and r.records() and r.relations and r._repr_svg_() for r in results)
    assert not phrase_parses
    assert all(result.tree for result in results) and sum(phrase_parses) == len(WORDS)


def test_a_kept_result_holds_neither_its_batch_nor_its_neighbours(parser, phrase_parses):
    expected = [result.tree for result in parser.parse(WORDS)]
    first, second, *others = parser.parse(WORDS)
    neighbour = weakref.ref(others[0].sentence)
    del others
    deferred._recent.clear()
    gc.collect()
    phrase_parses.clear()
    assert neighbour() is None
    assert [first.tree, second.tree] == expected[:2] and sum(phrase_parses) == 2


def test_a_copy_of_a_result_has_its_phrases(parser):
    [result], [again] = parser.parse(WORDS[:1]), pickle.loads(pickle.dumps(parser)).parse(WORDS[:1])
    copy = pickle.loads(pickle.dumps(result))
    assert copy == result == again and copy.tree == result.tree and len(pickle.dumps(result)) < 20_000


def test_a_long_line_has_the_phrases_of_its_pieces(parser, phrase_parses):
    [long] = parser.parse([WORDS[0] * 20])
    assert long.fallback and not phrase_parses
    assert tuple(long.tree.leaves()) == WORDS[0] * 20 and len(long.tree) == 20


def test_each_format_shows_its_trees(run, parser, tagstruct, write):
    command = "parse", run / "model", write("a.tok", "\n".join(map(" ".join, WORDS[:5])) + "\n")
    trees = [format_tree(result.tree) for result in parser.parse(WORDS[:5])]
    assert tagstruct(*command, "--to", "trees").splitlines() == trees
    assert [json.loads(line)["tree"] for line in tagstruct(*command, "--to", "json").splitlines()] == trees
    assert "\troot\t" in tagstruct(*command) and "─root─" in tagstruct(*command, "--draw")
    ranked = tagstruct(*command, "--to", "trees", "-k", 3).splitlines()[0].split("\t")
    assert ranked[0] == trees[0] and len(set(ranked)) == 3
    assert "do not bind its phrases" in tagstruct(*command, "--to", "trees", "--keep-arcs", status=1)


def test_brackets_bind_the_phrases_and_leave_the_arcs_alone(parser):
    given = [Sentence(sentence.words, tree=sentence.tree) for sentence in DEMO.test]
    for kept, free in zip(parser.parse(given, keep_brackets=True), parser.parse(WORDS), strict=True):
        assert set(phrase_spans(kept.sentence.tree)) <= set(phrase_spans(kept.tree))
        assert (kept.heads, kept.relations) == (free.heads, free.relations)


def test_phrases_have_probabilities_beside_the_k_best_arcs(parser):
    [result] = parser.parse(WORDS[:1], k=2, probabilities=True)
    assert all(0 < phrase.probability <= 1 for phrase in result.phrases())
    assert result.alternatives[0].tree == result.tree


def test_spacy_gets_both(run):
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("tagstruct", config={"model": str(run / "model")})
    doc = nlp("She opened the door.")
    assert (doc[0].dep_, doc[0].pos_, doc[2:4]._.labels) == ("nsubj", "PRON", ("NP",))


def test_going_on_from_dependencies_keeps_the_other_layers(run, parser, train, universal, write, monkeypatch):
    monkeypatch.setattr("tagstruct.training.transfer.warm_start._KNOWN_WORDS", 0.1)  # Its lexicon is tiny.
    tables = (universal / "train.conllu").read_text("utf-8").split("\n\n")[:30]
    data = f"data.train={write('new.conllu', ''.join(t + 2 * chr(10) for t in tables))}"
    messages = train(data, f"data.dev={universal}/dev.conllu", f"init={run}/model", "model.passes=3")
    assert "with its labels and words" in messages and "afresh" not in messages
    pairs = list(zip(parser.parse(WORDS), load("out/model").parse(WORDS), strict=True))
    assert sum(before.layers["noun"] == after.layers["noun"] for before, after in pairs) > len(pairs) / 2
    trees = ([Sentence(r.words, r.fine_tags, tree=r.tree) for r in side] for side in zip(*pairs, strict=True))
    assert score_brackets(*trees)["f1"] > 80


def test_each_layer_may_have_its_own_teacher(
    train, write, universal, tag_model, universal_model, monkeypatch
):
    def watched(splits, rules, recipe, cache, auxiliary, report):
        taught.extend(auxiliary.taught)
        return real(splits, rules, recipe, cache, auxiliary, report)

    taught, real = [], job.train
    monkeypatch.setattr(job, "train", watched)
    text = write("text.tok", "She sold the old house .\nNobody minded the old boat .\n")
    settings = *corpora_in(Path(), universal), *NETWORK, "model=biaffine", f"data.unlabelled={text}"
    train(*settings, f"teacher=[{tag_model},{universal_model}]")
    assert [s.tree for s in taught] == [r.tree for r in load(tag_model).parse(taught, setting="fast")]
    by_tables = load(universal_model).parse(taught, setting="fast")
    assert [(s.tags, s.heads) for s in taught] == [(r.tags, r.heads) for r in by_tables] and taught


def test_folds_are_of_the_treebank_alone(train, universal):
    train(*corpora_in(Path(), universal), *NETWORK, "model=biaffine", "data.folds=2")
    folds = json.loads(Path("out/metrics.json").read_bytes())["cross_validation"]["folds"]
    assert [fold["sentences"] for fold in folds] == [40, 40]


def test_a_corpus_that_was_learned_gets_no_score(train, universal):
    data = f"data.train={universal}/test.conllu", f"data.dev={universal}/dev.conllu"
    more = "data.more.news.train=train.mrg", "data.more.news.dev=train.mrg"
    assert "the news dev set gets no score" in train(*data, *more, *NETWORK, "model=biaffine")
    metrics = json.loads(Path("out/metrics.json").read_bytes())
    assert metrics["more"] == {"news": {}} and "las" in metrics["dev"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["data.more.a.train=train.mrg"], "nothing in this model can learn from data.more.a"),
        (["data.more.a.train=a.txt", "data.more.a.columns=[word,x]"], "add encoder=compact"),
        (["data.more.a.dev=dev.mrg"], "data.more.a.train is needed"),
        (["data.more.a.train=train.mrg", "data.more.a.trian=x"], "no key 'data.more.a.trian'"),
        (["+data.more=train.mrg"], "a name for each corpus"),
    ],
)
def test_a_corpus_that_cannot_be_used_is_refused(train, universal, settings, message):
    data = f"data.train={universal}/test.conllu", f"data.dev={universal}/dev.conllu"
    assert message in train(*data, *settings, status=1)
