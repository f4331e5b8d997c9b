import shutil
from pathlib import Path

import pytest

from tagstruct.errors import UserError
from tagstruct.treebank import corpora

ROW = "1\t{}\t_\tX\t_\t_\t0\troot\t_\t_\n\n"


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """An empty data folder, and downloaders that fail unless a test replaces them."""

    def refuse(*args, **kwargs):
        raise ConnectionError("offline")

    monkeypatch.setenv("TAGSTRUCT_DATA", str(tmp_path / "data"))
    monkeypatch.delenv("PTB_ROOT", raising=False)
    monkeypatch.setattr("nltk.download", refuse)
    monkeypatch.setattr("pooch.retrieve", refuse)


def first_words(sentences):
    return [sentence.words[0] for sentence in sentences]


def test_files(write):
    train, dev = write("a.mrg", "(S (N a))(S (N b))"), write("b.mrg", "(S (N é))\n(S".encode("latin-1"))
    splits = corpora.files(train, [dev], encoding="latin-1", skip_bad=True)
    assert (first_words(splits.train), first_words(splits.dev), splits.test) == (["a", "b"], ["é"], None)
    with pytest.raises(UserError, match="cannot be mixed"):
        corpora.files(train, write("c.conllu", ROW.format("c")))


def test_demo():
    splits = corpora.demo()
    assert len(splits.train) > 200 and splits.dev and splits.test


@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_wsj_full_in_the_ldc_layout(write, tmp_path, monkeypatch, case):
    for section in range(25):
        for file in (1, 0):
            name = f"{section:02}{file:02}"
            write("ldc/" + case(f"parsed/mrg/wsj/{section:02}/wsj_{name}.mrg"), f"( (S (CD {name})) )")
            write("ldc/" + case(f"parsed/prd/wsj/{section:02}/wsj_{name}.prd"), "( (S no tags) )")
    monkeypatch.setenv("PTB_ROOT", str(tmp_path / "ldc"))
    splits = corpora.wsj_full()
    assert first_words(splits.train) == [f"{s:02}{f:02}" for s in range(2, 22) for f in (0, 1)]
    assert (first_words(splits.dev), first_words(splits.test)) == (["2200", "2201"], ["2300", "2301"])

    splits = corpora.wsj_full(tmp_path / "ldc" / case("parsed/mrg/wsj"), train=[2, "08"], dev=24, test=None)
    assert first_words(splits.train + splits.dev) == ["0200", "0201", "0800", "0801", "2400", "2401"]
    with pytest.raises(UserError, match="does not name WSJ sections"):
        corpora.wsj_full(train="21-02")


def test_wsj_full_never_substitutes_other_data(write, tmp_path):
    with pytest.raises(UserError, match=r"(?s)licensed.*PTB_ROOT.*wsj_sample"):
        corpora.wsj_full()
    write("part/wsj_0200.mrg", "(S (N a))")
    with pytest.raises(UserError, match=r"section\(s\) 03, 04"):
        corpora.wsj_full(tmp_path / "part")


def test_github_corpora_are_fetched_once_at_a_pinned_commit(monkeypatch, tmp_path, caplog):
    urls = []

    def retrieve(url, known_hash, fname, path):
        urls.append(url)
        name = Path(fname).stem.rpartition("-")[2]
        path.mkdir(parents=True, exist_ok=True)
        (path / fname).write_text(
            {".conllu": ROW, ".txt": "{}\n", ".tree": "(S (N {}))"}[Path(fname).suffix].format(name)
        )

    monkeypatch.setattr("pooch.retrieve", retrieve)
    for corpus in (corpora.hungarian, corpora.ewt, corpora.craft) * 2:
        splits = corpus()
        assert first_words(splits.train + splits.dev + splits.test) == ["train", "dev", "test"]
    assert len(urls) == 12
    assert urls[0].endswith("Szeged/8f08ba648e6f6345212a721b7cb1ad78c5924f0e/hu_szeged-ud-test.conllu")

    (tmp_path / "data/UD_English-EWT/en_ewt-ud-test.conllu").unlink()
    assert corpora.ewt().test is None
    assert len(urls) == 12 and "no test scores" in caplog.text


def test_an_nltk_corpus_is_fetched_and_unzipped(monkeypatch, write, tmp_path):
    write("remote/conll2007/eus.train", (ROW.format("a") * 5 + ROW.format("ñ") * 200).encode("latin-1"))
    write("remote/conll2007/eus.test", ROW.format("c"))

    def download(package, download_dir, **options):
        shutil.make_archive(f"{download_dir}/corpora/{package}", "zip", tmp_path / "remote")

    monkeypatch.setattr("nltk.download", download)
    splits = corpora.basque(encoding="utf-8")
    assert [first_words(s) for s in (splits.train, splits.dev, splits.test)] == [
        ["a"] * 5,
        ["ñ"] * 200,
        ["c"],
    ]


@pytest.mark.parametrize("name", ["wsj_sample", "craft", "ewt", "hungarian", "basque"])
def test_a_missing_corpus(tmp_path, name):
    with pytest.raises(UserError, match=r"could not download.*TAGSTRUCT_DATA"):
        getattr(corpora, name)()
    with pytest.raises(UserError, match=r"elsewhere.*no such file"):
        getattr(corpora, name)(tmp_path / "elsewhere")


@pytest.mark.parametrize(
    ("name", "folder", "sizes"),
    [
        ("wsj_sample", "nltk_data/corpora/treebank", [3068, 328]),
        ("hungarian", "UD_Hungarian-Szeged", [910, 441]),
        ("basque", "nltk_data/corpora/conll2007", [2395, 200]),
    ],
)
def test_sizes_of_the_public_corpora(corpus, name, folder, sizes):
    splits = getattr(corpora, name)(corpus(folder))
    assert [len(splits.train), len(splits.dev)] == sizes
