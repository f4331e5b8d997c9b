import hashlib
import os
import shutil
import stat
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import pytest

from tagstruct.errors import UserError
from tagstruct.treebank import corpora
from tagstruct.treebank.corpora import downloads

ROW = "1\t{}\t_\tX\t_\t_\t0\troot\t_\t_\n\n"


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    """An empty data folder, and in the publishers' place a local server of the folder `remote`."""
    folder, requests, refusals = tmp_path / "remote", [], []

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            self.send_error(refusals.pop()) if refusals else super().do_GET()

        def log_request(self, *arguments):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{http.server_port}"
        monkeypatch.setenv("TAGSTRUCT_MIRROR", url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("TAGSTRUCT_DATA", str(tmp_path / "data"))
        monkeypatch.delenv("PTB_ROOT", raising=False)
        yield SimpleNamespace(url=url, folder=folder, requests=requests, refusals=refusals)
        http.shutdown()


def test_a_busy_server_is_asked_again(server, write, tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "_FIRST_WAIT", 0)
    write("remote/a/b/c/d.txt", "text")
    server.refusals += 429, 503
    downloads.from_github("a/b", "c", tmp_path / "here", ["d.txt"])
    assert (tmp_path / "here/d.txt").read_text() == "text"
    server.refusals += [429] * 9
    with pytest.raises(UserError, match="429"):
        downloads.from_github("a/b", "c", tmp_path / "there", ["d.txt"])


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


def test_github_corpora_are_fetched_once_and_checked(server, corpus, tmp_path, caplog):
    remote = (
        server.folder / "UniversalDependencies/UD_Hungarian-Szeged/8f08ba648e6f6345212a721b7cb1ad78c5924f0e"
    )
    shutil.copytree(corpus("UD_Hungarian-Szeged"), remote, copy_function=shutil.copyfile)
    remote.chmod(0o755)
    (remote / "hu_szeged-ud-test.conllu").write_text(ROW.format("test"))
    assert first_words(corpora.hungarian().test) == ["test"]
    (tmp_path / "data/UD_Hungarian-Szeged/hu_szeged-ud-test.conllu").unlink()
    assert corpora.hungarian().test is None and "no test scores" in caplog.text
    assert len(server.requests) == 3


def test_the_checksums_are_those_of_the_public_copies(data_folder):
    compared = 0
    for name, checksum in downloads._checksums().items():
        if (path := data_folder / name.partition("/")[2]).exists():
            assert checksum == f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}"
            compared += 1
    if not compared:
        pytest.skip("needs a corpus from GitHub under TAGSTRUCT_DATA")


def test_a_file_with_the_wrong_checksum_is_not_kept(server, write, tmp_path):
    write("remote/amir-zeldes/gum/72ce5ac14978a324c2fd18d49484e65292cbe316/splits.md", "Log in to our wifi")
    with pytest.raises(UserError, match=r"splits.md.*hash .* does not match"):
        corpora.gum()
    assert not list((tmp_path / "data/gum").iterdir())


def test_a_zip_is_unpacked_in_a_folder_shared_with_a_group(server, write, tmp_path):
    write("source/conll2007/eus.train", (ROW.format("a") * 5 + ROW.format("ñ") * 200).encode("latin-1"))
    write("source/conll2007/eus.test", ROW.format("c"))
    archive = Path(shutil.make_archive(server.folder / "a", "zip", tmp_path / "source"))
    checksum = f"sha256:{hashlib.sha256(archive.read_bytes()).hexdigest()}"
    folder = tmp_path / "data/nltk_data/corpora/conll2007"
    before = os.umask(0o002)
    try:
        downloads.fetch_folder(f"{server.url}/a.zip", checksum, folder)
    finally:
        os.umask(before)
    assert list(folder.parent.iterdir()) == [folder] and (folder / "eus.test").stat().st_mode & stat.S_IRGRP
    splits = corpora.basque(encoding="utf-8")
    assert list(map(first_words, (splits.train, splits.dev, splits.test))) == [["a"] * 5, ["ñ"] * 200, ["c"]]


def test_a_download_goes_through_a_proxy(server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.delenv("no_proxy")
    monkeypatch.delenv("NO_PROXY", raising=False)
    with pytest.raises(UserError, match="404"):
        corpora.wsj_sample()
    [request] = server.requests  # Only a proxy is told the whole address.
    assert request.startswith(f"{server.url}/nltk/nltk_data/") and request.endswith("/treebank.zip")


def test_a_folder_that_cannot_be_written_is_not_blamed_on_the_connection(write):
    write("data", "a file")
    with pytest.raises(UserError, match="Not a directory"):
        corpora.wsj_sample()


def test_a_ud_treebank_is_fetched_without_knowing_its_files(server, write, tmp_path):
    for name in ("train-b", "train-a", "dev", "test"):
        write(f"source/UD_Czech-X-r2.17/cs_x-ud-{name}.conllu", ROW.format(name))
    write("source/UD_Czech-X-r2.17/not-to-release/cs_x-ud-train.conllu", "draft")
    tags = server.folder / "UniversalDependencies/UD_Czech-X/archive/refs/tags"
    shutil.make_archive(tags / "r2.17", "zip", tmp_path / "source")
    for name in ("Czech-X", "UD_Czech-X"):
        splits = corpora.ud(name)
        assert first_words(splits.train + splits.dev + splits.test) == ["train-a", "train-b", "dev", "test"]
    assert len(server.requests) == 1 and len(list((tmp_path / "data").rglob("*.conllu"))) == 4
    with pytest.raises(UserError, match=r"r2\.17 has no Czech-Y"):
        corpora.ud("Czech-Y")


@pytest.mark.parametrize("split", ["train", "dev"])
def test_a_ud_treebank_with_one_file_holds_out_its_end(write, caplog, split):
    write(f"data/UD_A-B/a_b-ud-{split}.conllu", "".join(map(ROW.format, range(20))))
    splits = corpora.ud("A-B")
    assert (len(splits.train), first_words(splits.dev), splits.test) == (18, ["18", "19"], None)
    assert "the last 2 of its other 20 sentences are held out" in caplog.text


@pytest.mark.parametrize(
    ("name", "split", "word", "message"),
    [
        ("A-B", "test", "a", "only a test file"),
        ("A-B", "train", "_", "without its words"),
        ("../A-B", "train", "a", "not a treebank's name"),
        ("French", "train", "a", "like data.treebank=French-Sequoia"),
    ],
)
def test_a_ud_treebank_that_cannot_be_trained_on(write, name, split, word, message):
    write(f"data/UD_A-B/a_b-ud-{split}.conllu", ROW.format(word) * 3)
    with pytest.raises(UserError, match=message):
        corpora.ud(name)


@pytest.mark.parametrize("name", ["wsj_sample", "craft", "gum", "ewt", "hungarian", "basque"])
def test_a_missing_corpus(tmp_path, name):
    with pytest.raises(UserError, match=r"(?s)could not download.*404.*TAGSTRUCT_DATA"):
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
