import gc
import gzip
import random
import tracemalloc

import pytest

from tagstruct.errors import UserError
from tagstruct.treebank import format_tree, read
from tagstruct.treebank.formats.conllu import format_conllu
from tagstruct.treebank.reading import read_treebank

TREE = "(S (NN thé) (VBZ cools))\n"
ROWS = "#c\n1-2 ab _ _ _ _ _ _ _ _\n1 a a X x _ 2 dep _ _\n2 b b Y y _ 0 root _ _\n\n".replace(" ", "\t")


def test_folders_patterns_and_gzip(write, tmp_path):
    write("été [1]/b/2.mrg.gz", gzip.compress(b"(S (N two))"))
    first = write("été [1]/a 1.mrg", "(S (N one))")
    write("été [1]/README", "Not data")
    write("été [1]/.git/config", "Not data")
    assert [s.words for s in read_treebank(tmp_path / "été [1]")] == [("one",), ("two",)]
    assert [s.words for s in read_treebank([f"{tmp_path}/**/*.gz", first])] == [("two",), ("one",)]


def test_reading_is_lazy(write):
    sentences = read(write("a.mrg", TREE + "(broken"))
    assert next(sentences).words == ("thé", "cools")
    with pytest.raises(UserError, match="line 2"):
        next(sentences)


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le"])
def test_another_encoding_needs_its_option(write, encoding):
    path = write("a.mrg", TREE.encode(encoding))
    with pytest.raises(UserError, match=r"a.mrg.*not utf-8.*--encoding \(data.encoding"):
        read_treebank(path)
    assert read_treebank(path, encoding=encoding)[0].words == ("thé", "cools")


def test_content_decides_the_format_of_a_txt_file(write):
    assert next(read(write("a.txt", TREE))).tags == ("NN", "VBZ")
    assert next(read(write("b.txt", ROWS))).heads == (2, 0)
    assert next(read(write("c", "( an aside ( twice ) ) ."))).words[:2] == ("(", "an")


def test_what_cannot_be_trained_on(write, tmp_path):
    (tmp_path / "hollow").mkdir()
    for paths, message in [
        (tmp_path / "absent.mrg", "absent.mrg: no such file"),
        (tmp_path / "hollow", "no files to read"),
        (write("empty.mrg", ""), "no annotated sentences"),
        (write("a.tok", "just words"), "line 1: no heads and no tree"),
        (write("cut.mrg.gz", gzip.compress(TREE.encode())[:-9]), "not a complete gzip"),
        ([write("a.mrg", TREE), write("a.conllu", ROWS)], "cannot be mixed"),
    ]:
        with pytest.raises(UserError, match=message):
            read_treebank(paths)
    with pytest.raises(UserError, match="'utf-99' is not a text encoding"):
        read_treebank(tmp_path / "a.mrg", encoding="utf-99")


def test_a_50_mb_line_is_refused_in_every_format(write):
    path = write("huge", b"word " * 10_000_000)
    for format in (None, "trees", "conll", "tokens", "text", "lines"):
        with pytest.raises(UserError, match="line 1: over 5,000,000 characters"):
            list(read(path, format))


def test_a_long_line_is_never_held_whole(write):
    path = write("huge.tok.gz", gzip.compress(b"word " * 10_000_000, compresslevel=1))
    tracemalloc.start()
    try:
        with pytest.raises(UserError, match="line 1: over"):
            list(read(path))
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("first", "rest"), [("My trees", TREE), ("a\tX\t2.0", "b\tY\t0\n"), ("Title", ROWS)])
def test_an_odd_first_line_does_not_make_a_treebank_plain_text(write, first, rest):
    with pytest.raises(UserError, match="line 1: "):
        list(read(write("no_suffix", f"{first}\n{rest * 3}")))


def test_text_with_a_line_like_a_tree_is_still_text(write):
    sentences = read(write("no_suffix", "Thank you .\n(Audience laughs)\nGood night .\n"))
    assert [len(s.words) for s in sentences] == [3, 2, 3]


def test_garbage_collection_is_restored_after_a_refusal(write):
    with pytest.raises(UserError):
        read_treebank(write("a.mrg", "(S"))
    assert gc.isenabled()


@pytest.mark.parametrize("format", [None, "trees", "conll", "tokens", "text", "lines"])
def test_mutated_files_give_sentences_or_a_refusal(write, format):
    rng = random.Random(0)
    samples = [
        f"( (S-1 (NP (-NONE- *))\n  {TREE}))\n{TREE}",
        ROWS * 2,
        "a\tX\t0\tr\nb\tY\t1\ts\n",
        "“It's so.” Go!\n",
    ]
    pieces = [c.encode() for c in "()\t\n\r #_-.=019²\xa0\u2028\ufeff\\\0"] + [
        b"\xff",
        b"",
        b"TOP",
        b"<s>",
        b"</s>",
        b"9" * 5000,
    ]
    outcomes = set()
    for _ in range(800):
        data = bytearray(rng.choice(samples).encode())
        for _ in range(rng.randint(0, 3)):
            i = rng.randrange(len(data))
            data[i : i + rng.randrange(4)] = rng.choice(pieces)
        path = write("mutant", bytes(data))
        try:
            sentences = list(read(path, format))
        except UserError as error:
            assert str(error).startswith(path) and "\n" not in str(error)
            outcomes.add("refused")
            continue
        outcomes.add("read")
        for sentence in filter(lambda sentence: sentence.words, sentences):
            text = format_tree(sentence.tree) if sentence.tree else format_conllu(sentence)
            [again] = read(write("again", text), "trees" if sentence.tree else "conll")
            assert (again.words, again.tags, again.heads) == (sentence.words, sentence.tags, sentence.heads)
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize("count", [1, 2, 3, 7, 40])
@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("trees", f"( (S\n  {TREE}))\n{TREE} {TREE}\n\n"),
        ("conll", f"# alone\n\n{ROWS}\n\n"),
        ("tokens", "a b\n\nc\r\n"),
        ("lines", "It's so.\n\nGo!\n"),
        ("text", "One is\nhere. Two. And\nthree.\n\n"),
    ],
)
def test_shards_hold_every_sentence_once_and_in_order(write, format, text, count):
    paths = [write("a", text * 3), write("b", ""), write("c.gz", gzip.compress(text.strip().encode()))]
    shards = [s for i in range(count) for s in read(paths, format, shard=(i + 1, count))]
    assert [vars(sentence) for sentence in shards] == [vars(sentence) for sentence in read(paths, format)]


def test_a_fault_spoils_only_its_own_shard(write):
    path = write("a.mrg", f"(S (NN a)\n{TREE}\n")
    assert len(list(read(path, shard=(2, 2)))) == 1
    with pytest.raises(UserError, match="line 1"):
        list(read(path, shard=(1, 2)))
    with pytest.raises(UserError, match="standard input cannot be read twice"):
        list(read("-", shard=(1, 2)))
