import random
from dataclasses import replace

import pytest

from tagstruct.errors import UserError
from tagstruct.treebank import Sentence, read
from tagstruct.treebank.formats.conllu import format_conllu
from tagstruct.treebank.reading import read_treebank


def table(text):
    return text.replace(" ", "\t").replace("~", " ")


PLAIN = table("1 Ice ice NOUN NN N=S 2 nsubj _ _\n2 melts melt VERB VBZ _ 0 root _ _\n")
ICE = Sentence(
    ("Ice", "melts"),
    ("NOUN", "VERB"),
    ("NN", "VBZ"),
    ("ice", "melt"),
    ("N=S", "_"),
    (2, 0),
    ("nsubj", "root"),
)
RICH = table("""\
#~sent_id~=~1
#
1-2 Dímelo _ _ _ _ _ _ _ _
1 Di decir VERB v _ 0 root 0:root _
2 me~lo yo PRON p _ 1 obj 1:obj SpaceAfter=No
2.1 di decir VERB _ _ _ _ 1:conj _
3 # # SYM s _ 1 dep 2.1:dep _
4 _ _ SYM s _ 1 dep 1:dep _

""")


@pytest.mark.parametrize(
    "text",
    [
        f"{PLAIN}\n{PLAIN}\n",
        f"{PLAIN}\n{PLAIN}".rstrip(),
        f"\n{PLAIN}\n \n\t\t\n{PLAIN}\n\n",
        "\ufeff" + f"{PLAIN}\n{PLAIN}".replace("\n", "\r\n"),
        f"{PLAIN}\n{PLAIN}".replace("\t", "  "),
        f"{PLAIN}\n{PLAIN}".replace("\t_\t_\n", "\t\t\n"),
        f"{PLAIN}\n{PLAIN}".replace("\t_\t_\n", "\t2\tprojective\n"),
        f"# newdoc\n\n{PLAIN}\n#x\n{PLAIN}",
    ],
)
def test_spellings_of_two_sentences(write, text):
    assert read_treebank(write("no_suffix", text)) == [ICE, ICE]


def test_three_and_four_columns(write):
    [three] = read(write("a", table("# # 2\n5 CD 0\n")))
    [four] = read(write("b.tab", table("Ice NN 2 SBJ\nmelts VBZ 0 ROOT")))
    assert (three.words, three.tags, three.heads, three.relations) == (("#", "5"), ("#", "CD"), (2, 0), None)
    assert (four.tags, four.fine_tags, four.relations) == (("NN", "VBZ"), ("NN", "VBZ"), ("SBJ", "ROOT"))


def test_ranges_and_empty_nodes_are_not_words(write):
    [sentence] = read(write("a.conllu", RICH))
    assert (sentence.words, sentence.heads) == (("Di", "me lo", "#", "_"), (0, 1, 1, 1))
    assert format_conllu(sentence) == RICH


def test_output_changes_only_what_is_predicted(write):
    [sentence] = read(write("a.conllu", RICH))
    predicted = {"tags": "ABCD", "heads": (2, 0, 2, 3), "relations": None}
    assert format_conllu(sentence, predicted, ["note"]) == table("""\
#~sent_id~=~1
#
#~note
1-2 Dímelo _ _ _ _ _ _ _ _
1 Di decir A v _ 2 _ 0:root _
2 me~lo yo B p _ 0 _ 1:obj SpaceAfter=No
2.1 di decir VERB _ _ _ _ 1:conj _
3 # # C s _ 2 _ 2.1:dep _
4 _ _ D s _ 3 _ 1:dep _

""")


def test_several_roots_and_crossing_arcs_are_kept(write):
    [sentence] = read_treebank(write("a.dp", table("a X 3\nb X 0\nc X 0\nd X 2\n")))
    assert sentence.heads == (3, 0, 0, 2)


def test_rows_without_heads_can_be_parsed_and_teach_only_their_tags(write):
    path = write("a.conllu", table("1 Ice _ NOUN _ _ _ _ _ _\n\n1 Melt _ _ _ _ _ _ _ _\n"))
    assert list(read(path)) == [Sentence(("Ice",), ("NOUN",)), Sentence(("Melt",))]
    with pytest.raises(UserError, match="line 3: no heads"):
        read_treebank(path)
    assert [sentence.tags for sentence in read_treebank(path, skip_bad=True)] == [("NOUN",)]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("a X 2\nb X 1\nc X 0", "line 4: .*cycle"),
        ("a X 0\nb X 2", "line 5: .*cycle"),
        ("a X 0\nb X 3", "line 5: head 3 in a sentence of 2"),
        ("a X 0\nb X -1", "line 5: the head '-1'"),
        ("a X 0\nb X", "line 5: 2 column"),
        ("1 The 2 det\n2 ice 3 nsubj\n3 melts 0 root", "line 4: the words are their own numbers"),
        (PLAIN + PLAIN, "line 6: the ID is '1' where 3"),
    ],
)
def test_a_fault_names_its_line_and_spoils_one_sentence(write, bad, message):
    path = write("a.conllu", f"{PLAIN}\n{table(bad)}\n\n{PLAIN}")
    with pytest.raises(UserError, match=f"a.conllu, {message}"):
        read_treebank(path)
    assert read_treebank(path, skip_bad=True) == [ICE, ICE]


def test_a_missing_head_is_for_those_who_ask(write):
    path = write("a.conllu", f"{PLAIN}\n" + table("a X 0\nb X _"))
    with pytest.raises(UserError, match="line 5: this word has no head"):
        list(read(path))
    assert read_treebank(path)[1].heads == list(read(path, partial=True))[1].heads == (0, -1)


def test_heads_about_to_be_replaced_are_not_checked(write):
    [sentence] = read(write("a.dp", table("a X 2 x\nb X 1 y")), keep_heads=False)
    assert (sentence.words, sentence.heads, sentence.relations) == (("a", "b"), None, None)


def test_a_word_cannot_break_the_table(write):
    [sentence] = read(write("a.conllu", format_conllu(replace(ICE, words=("a\tb", "c\n\nd")))))
    assert sentence == replace(ICE, words=("a b", "c  d"))


@pytest.mark.parametrize("seed", range(5))
def test_any_sentences_read_back(write, seed):
    rng = random.Random(seed)

    def column(n):
        return tuple(" ".join(rng.choices("a1#(é😭.\xa0\u2028", k=rng.randint(1, 2))) for _ in range(n))

    sentences = []
    for _ in range(40):
        n = rng.randint(1, 8)
        order = [0, *rng.sample(range(1, n + 1), n)]
        heads = tuple(rng.choice(order[: order.index(m)]) for m in range(1, n + 1))
        fine, lemmas, morphology, relations = (rng.choice([None, column(n)]) for _ in range(4))
        sentences.append(Sentence(column(n), column(n), fine, lemmas, morphology, heads, relations))
    assert read_treebank(write("a.conllu", "".join(map(format_conllu, sentences)))) == sentences


@pytest.mark.parametrize("separator", ["\t", " "])
@pytest.mark.parametrize("width", [3, 4])
def test_any_short_table_reads_back_as_conllu(write, separator, width):
    rng = random.Random(0)
    for _ in range(50):
        n = rng.randint(1, 6)
        words = tuple(rng.choices(["a", "#", "_", "1", "(", "é😭", "7\xa0000"], k=n))
        tags = tuple("#" if word == "#" else rng.choice("XY") for word in words)
        heads = tuple(rng.randrange(m) for m in range(1, n + 1))
        relations = tuple(rng.choices("pq", k=n))
        rows = zip(words, tags, map(str, heads), relations, strict=True)
        [sentence] = read(write("a.dp", "\n".join(separator.join(row[:width]) for row in rows)))
        assert sentence == Sentence(
            words, tags, tags, heads=heads, relations=relations if width == 4 else None
        )
        assert list(read(write("b", format_conllu(sentence)))) == [sentence]
