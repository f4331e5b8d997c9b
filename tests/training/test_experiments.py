"""Every corpus's recipe in conf/experiment, on a small corpus that is laid out like the real one."""

import importlib
import json
import sys
from pathlib import Path

import pytest

from tagstruct import cli, load
from tagstruct.conf_folder import CONF
from tagstruct.grammar import HeadRules, extract
from tagstruct.training.config.planning import plan
from tagstruct.training.config.schema import checked, composed, target
from tagstruct.treebank import corpora
from tagstruct.treebank.corpora import unlabelled

CHUNKS = "It PRP B-NP\nsank VBD B-VP\n\n"
STORY = """ACME &lt;AC> GROWS
  Acme Inc said sales at &lt;Pin Ltd> rose
  4 pct to 2.5 mln dlrs.
      Net 7,000 vs 6,000.
      Wheat   2.55   2.40.
"""
PROSE = {
    **{f"conll2000/{name}.txt": CHUNKS for name in ("train", "test")},
    **{f"gutenberg/{name}.txt": "A _very_ old\nferry.\n\nIt sank.\n" for name in unlabelled._FICTION},
    "reuters/training/1": STORY,
    "masc_tagged/spoken/talk.txt": '"_" I_PRP didn_VBD ’_POS t_NN go_VB ._. "_"\n',
    "masc_tagged/written/wsj_0160.txt": "Scored_VBN ._.\n",
    "state_union/1999.txt": "We meet again.\n",
}


def conll(count, start=0, with_text=False):
    """So many of the demo's trees as dependencies."""
    blocks = []
    for sentence in corpora.demo().train[start : start + count]:
        derivation = extract(sentence.tree, HeadRules.collins())
        rows = enumerate(zip(derivation.words, derivation.tags, derivation.heads, strict=True), 1)
        lines = (
            f"{i}\t{w}\t{w}\t{t}\t{t}\t_\t{h}\t{'dep' if h else 'root'}\t_\t_\n" for i, (w, t, h) in rows
        )
        text = f"# text = {' '.join(sentence.words).replace(' .', '.')}\n" * with_text
        blocks.append(text + "".join(lines) + "\n")
    return "".join(blocks)


def ldc(trees, case=str.lower):
    """The LDC's trees have a root with no label."""
    return {
        case(f"parsed/mrg/wsj/{n:02}/wsj_{n:02}00.mrg"): trees[n].replace("(TOP ", "( ") for n in range(25)
    }


def universal(prefix):
    starts = {"train": 0, "dev": 12, "test": 24}
    return lambda trees: {f"{prefix}-ud-{split}.conllu": conll(12, start) for split, start in starts.items()}


def other_english(trees):
    """All that `english` reads besides its treebank, by its place under the data folder."""
    files = {f"CRAFT/{path}": text for path, text in craft(trees[100:]).items()}
    files |= {f"gum/{path}": text for path, text in gum(trees[140:]).items()}
    for split, count, start in ("train", 20, 0), ("dev", 4, 20):
        files[f"CRAFT/structural-annotation/dependency/conllu/{split}.conllu"] = conll(
            count, 100 + start, True
        )
        files[f"gum/dep/GUM_news_{split}.conllu"] = conll(count, 140 + start)
    for name, (lemma, form) in {
        "noun": ("ox", "oxen"),
        "verb": ("go", "went"),
        "adj": ("bad", "worse"),
    }.items():
        files[f"nltk_data/corpora/wordnet/index.{name}"] = f"  1 A notice\n{lemma} n 1\n"
        files[f"nltk_data/corpora/wordnet/{name}.exc"] = f"{form} {lemma}\n"
    files["nltk_data/corpora/wordnet/cntlist.rev"] = "go%2:38:00:: 1 9\n"
    return files


def craft(trees):
    articles = {"train": trees[:20], "dev": trees[20:24], "test": trees[24:28]}
    return {f"articles/ids/craft-ids-{name}.txt": name for name in articles} | {
        f"structural-annotation/treebank/penn/{name}.tree": "".join(lines) for name, lines in articles.items()
    }


def gum(trees):
    documents = {"train": trees[:20], "dev": trees[20:24], "test": trees[24:28]}
    listing = "".join(f"## {name}\n\n  * GUM_news_{name}\n  * GUM_reddit_{name}\n" for name in documents)
    return {"splits.md": listing} | {
        f"const/GUM_news_{name}.ptb": "".join(lines) for name, lines in documents.items()
    }


LAYOUTS = {
    "gum": gum,
    "wsj_sample": lambda trees: {
        f"combined/wsj_{n:04}.mrg": trees[n % 20 + (n > 139) * 20] for n in range(1, 200)
    },
    "wsj_": lambda trees: LAYOUTS["wsj_sample"](trees),
    "wsj_full": ldc,
    "craft": craft,
    "ewt": universal("en_ewt"),
    "english": universal("en_ewt"),
    "hungarian": universal("hu_szeged"),
    "basque": lambda trees: {"eus.train": conll(220), "eus.test": conll(4, 220)},
}


@pytest.fixture
def start(tagstruct, write, briefly):
    """A function that writes a corpus, runs an experiment on it, and returns the metrics."""

    def run(name, corpus, *settings):
        for path, text in corpus.items():
            write(f"corpus/{path}", text)
        tagstruct("train", f"+experiment={name}", *briefly, *settings)
        [metrics] = Path("outputs").glob("*/metrics.json")
        assert len(next(load(metrics.with_name("model")).parse([["It", "works"]])).heads) == 2
        return json.loads(metrics.read_text())

    return run


def test_chunking(tagstruct, write):
    write("corpus/train.txt", "It PRP B-NP\nsank VBD B-VP\n\n" * 410)
    write("corpus/test.txt", "She PRP B-NP\nswam VBD B-VP\n")
    assert "test: f1 100.00" in tagstruct("train", "+experiment=chunking", "data.root=corpus")


def config_of(name):
    return checked(composed([f"+experiment={name}", "output=."]))


def splits_of(name):
    return target("data", {"_target_": config_of(name).data["_target_"], "root": "corpus"})()


def corpus_of(name, trees):
    return LAYOUTS[max((prefix for prefix in LAYOUTS if name.startswith(prefix)), key=len)](trees)


@pytest.mark.parametrize(
    "name", sorted({path.stem for path in (CONF / "experiment").glob("*.yaml")} - {"league", "chunking"})
)
def test_an_experiment_has_a_plan_and_finds_its_splits(name, trees, write):
    for path, text in corpus_of(name, trees).items():
        write(f"corpus/{path}", text)
    splits = splits_of(name)
    assert splits.train and splits.dev and splits.test
    assert plan(config_of(name)).formalism.name == ("phrases" if splits.train[0].tree else "dependencies")


@pytest.mark.parametrize("name", ["hungarian", "wsj_student", "english"])
def test_an_experiment_trains_and_scores(name, start, trees, tiny_encoder, write, monkeypatch):
    """The others differ from these, or from the defaults, only in their data."""
    corpus, settings = corpus_of(name, trees), ["data.root=corpus"]
    if name != "hungarian":
        small = "model.passes=1", "encoder.size=16", f"encoder.name={tiny_encoder}"
        teacher = ",".join(f"'{setting}'" for setting in ["encoder=pretrained", *small])
        settings += [f"student.teacher_settings=[{teacher}]"]
    if name.endswith("student"):
        corpus |= gum(trees[40:]) | dict.fromkeys(["train.txt", "test.txt"], CHUNKS)
        settings += ["+data.unlabelled.root=corpus"]
    if name == "english":
        monkeypatch.setenv("TAGSTRUCT_DATA", "data")
        for path, text in PROSE.items():
            write(f"data/nltk_data/corpora/{path}", text)
        tags = {"noun": "NN", "verb": "VB", "adj": "JJ"}  # as this corpus has them
        monkeypatch.setattr("tagstruct.treebank.corpora.english._PARTS_OF_SPEECH", tags)
        for path, text in other_english(trees).items():
            write(f"data/{path}", text)
    metrics = start(name, corpus, *settings)
    assert list(metrics.get("more", [])) == ["gum", "craft", "craft_text"] * (name == "english")
    splits, parser = splits_of(name), load(*Path("outputs").glob("*/model"))
    for split, sentences in ("dev", splits.dev), ("test", splits.test):
        results = list(parser.parse(sentences, keep_tags=name == "hungarian"))
        assert metrics[split]["uas"] == parser._pipeline.spec.formalism.scores(results)["uas"]
        assert metrics[split]["sentences"] == len(sentences)


def test_public_prose_is_tidied(write, monkeypatch):
    monkeypatch.setenv("TAGSTRUCT_DATA", "data")
    for path, text in PROSE.items():
        write(f"data/nltk_data/corpora/{path}", text)
    assert list(unlabelled.financial())[2:] == ["Acme Inc. said sales at Pin Ltd. rose 4% to $2.5 million."]
    assert list(unlabelled.varied())[:3] == ['"I didn\'t go."', "A very old ferry.", "It sank."]
    assert "Scored." not in unlabelled.varied()


def test_a_ud_treebank_by_name(tagstruct, write, briefly, monkeypatch):
    write("data/UD_Old_Norse-Saga/non_saga-ud-train.conllu", conll(20))
    monkeypatch.setenv("TAGSTRUCT_DATA", "data")
    tagstruct("train", "data=ud", "data.treebank=Old_Norse-Saga", *briefly)
    assert json.loads(Path("outputs/Old_Norse-Saga/metrics.json").read_text())["dev"]["sentences"] == 2
    assert "data.treebank" in tagstruct("train", "data=ud", status=1)


def test_the_threshold_sweep_needs_only_its_corpus(tagstruct, write, trees, briefly):
    for path, text in ldc(trees).items():
        write(f"corpus/{path}", text)
    sweep = "pruner.alpha=1e-2,1e-3,1e-4", "logger=wandb"
    tagstruct("train", "-m", "+experiment=wsj_full", *sweep, "data.root=corpus", *briefly)
    assert len(list(Path("outputs/wsj_full").glob("pruner.alpha=*/wandb/offline-run-*"))) == 3
    assert "The threshold trade-off" in Path(tagstruct("report", "outputs/wsj_full").strip()).read_text(
        "utf-8"
    )


def test_wsj_full_reads_upper_case_files_from_the_environment(start, trees, monkeypatch):
    monkeypatch.setenv("PTB_ROOT", "corpus")
    metrics = start("wsj_full", ldc(trees, str.upper))
    assert metrics["dev"]["sentences"] == metrics["test"]["sentences"] == 1
    assert "WSJ_2200.MRG" in metrics["breakdown"]["worst"][0]["where"]


def test_the_results_page_is_made_from_runs(write, trees, briefly, monkeypatch):
    monkeypatch.syspath_prepend(CONF.parent / "experiments")
    results = importlib.import_module("results")
    monkeypatch.setattr(
        results, "PAGE", Path(write("page.md", "<!-- results.py supervision -->\n| old |\n\nMore.\n"))
    )
    monkeypatch.setattr(results, "SEEDS", [0])
    monkeypatch.setattr(
        results.runs, "train", lambda output, *settings: cli.main(["train", f"output={output}", *settings])
    )
    small = "data=files", "data.train=train.mrg", "data.dev=dev.mrg", *briefly
    monkeypatch.setattr(sys, "argv", ["results.py", "supervision", "--set", *small])
    results.main()
    _, heading, _, *rows, _, more = Path("page.md").read_text().splitlines()
    assert heading == "| run | dev UAS | dev UAS difference | dev 95% interval | dev p |"
    assert len(rows) == 3 and "|  |" not in rows[2] and more == "More."


def test_wsj_full_without_the_corpus_says_what_to_do(tagstruct):
    message = tagstruct("train", "+experiment=wsj_full", status=1)
    assert len(message.splitlines()) == 2
    assert all(remedy in message for remedy in ("PTB_ROOT", "data.root", "+experiment=wsj_sample"))
    assert not Path("outputs").exists()


@pytest.mark.parametrize("entry", sorted(path.stem for path in (CONF / "entry").glob("*.yaml")))
def test_every_entry_of_the_league_is_a_dependency_recipe(entry):
    config = checked(composed([f"+entry={entry}", "output=."]))
    assert plan(config).formalism.name == "dependencies"
    assert bool(config.encoder) == entry.startswith("neural")
