"""Treebanks that write brackets or tables their own way, and files whose format must be guessed."""

import logging

import pytest

from tagstruct.errors import UserError
from tagstruct.treebank import format_tree, read
from tagstruct.treebank.formats.conllu import format_conllu
from tagstruct.treebank.reading import read_treebank

OWLS = "(TOP (IP (NP (N Owls)) (VB hunt)))"


def trees(path, **options):
    return [format_tree(sentence.tree) for sentence in read_treebank(path, **options)]


def table(text):
    return text.replace(" ", "\t").replace("~", " ")


@pytest.mark.parametrize("name", ["a.psd", "a.txt"])
@pytest.mark.parametrize(
    "text",
    [
        "( (IP-MAT (NP-SBJ (N Owls))\n\t  (VB hunt))\n  (ID OWL,.1))",
        "( (CODE <P_1>))\n( (IP-MAT (CODE {COM:x}) (NP (N Owls) (LB |)) (VB hunt) (PP (P (CODE {at})))))",
        "( (METADATA (AUTHOR Anon) (DATE 1500)) (IP (NP (N Owls)) (VB hunt)) (ID 1_owl;EN))",
        "( (IP-MAT (NP-SBJ *con*) (NP;*SBJ* (N;{OWL} Owls)) (NP-OB1 *を*) (TO *) (VB hunt) (NP *-2)))",
        "( (IP-MAT (NP (N Owls) (CP-REL (WNP-1 0) (C 0) (IP-SUB (NP *ICH*-1)))) (VB hunt)))",
        "/*\n(draft\n*/\n/~*\nOwls (OWL,1)\n*~/\n// a note\n/* x */ ( (IP-MAT (NP (N Owls)) (VB hunt)))",
        "(IP (sn.e-SUJ *0*) (NP (N Owls)) (VB hunt))",
        "(S1 (IP (NP (N Owls)) (VB hunt)))",
        "(VROOT\n(IP (NP (N Owls)) (VB hunt)))",
    ],
)
def test_what_is_no_word_or_phrase(write, name, text):
    assert trees(write(name, text)) == [OWLS]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.psd", "( (NP (NUM 0) (NUM-N 0) (SYM *) (PU *) (. *) (N a*b) (N **)))", "0 0 * * * a*b **"),
        ("a.mrg", "( (S (NN 0) (NN *) (UH *sigh*) (CODE x) (ID y) (NN z)))", "0 * *sigh* x y z"),
        ("parsed.psd", "(TOP (NP (N 0) (N *)))", "0 *"),
        ("a.mrg", "(S (NN 1=1) (NN x=2))", "1=1 x=2"),
    ],
)
def test_real_words_that_look_empty_stay(write, name, text, words):
    assert next(read(write(name, text))).words == tuple(words.split())


def test_word_and_lemma_joined_by_a_hyphen(write):
    path = write(
        "a.psd", "( (IP-MAT (N Mice-mouse) (NP *T*-1) (N e-mails-e-mail) (, ---) (NUM 0-0) (. .-.)))"
    )
    with pytest.raises(UserError, match=r"word-lemma.*--lemma-leaves"):
        trees(path)
    [sentence] = read(path, lemma_leaves=True)
    assert sentence.words == ("Mice", "e-mails", "-", "0", ".")
    assert sentence.lemmas == ("mouse", "e-mail", "-", "0", ".")
    assert next(read(write("a.tbf", "(sn (nc ex-rey))"), lemma_leaves=True)).words == ("ex-rey",)


def test_words_with_spaces(write):
    path = write("a.mrg", "(S (N giáo  viên) (V đọc) (N vô tuyến điện))")
    with pytest.raises(UserError, match=r"--spaced-words \(data.spaced_words"):
        trees(path)
    assert read_treebank(path, spaced_words=True)[0].words == ("giáo viên", "đọc", "vô tuyến điện")
    with pytest.raises(UserError, match="choose one"):
        trees(path, spaced_words=True, lemma_leaves=True)


def test_a_function_separator(write):
    path = write("a.mrg", "(S (NP:SB-1 (N:HD Owls)) (: ;))")
    assert trees(path, function_separator=":") == ["(TOP (S (NP (N Owls)) (: ;)))"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.discbracket", "(ROOT (VP (V 0=ruft) (P 2=an)) (N 1=Udo))", "line 1: .*discontinuous brackets"),
        ("a.psd", f"{OWLS}\n/* open\n{OWLS}\n", r"line 2: no \*/ closes"),
        ("a.export", "%% word tag\n#BOS 1 2\nEulen\tNN\t--\tSB\t0\n#EOS 1\n", "NeGra.*no treebank format"),
        ("a.txt", "#FORMAT 4\n#BOT ORIGIN\n", "NeGra"),
        ("a.xml", '<?xml version="1.0"?>\n<s><t word="Eulen"/></s>\n', "XML"),
        ("a", '<corpus id="a">\n  <t word="Eulen"/>\n</corpus>\n', "XML"),
        ("a.jsonl", '{"words": ["Owls"]}\n', "JSON"),
        ("a.mrg", b"\0\0\0\n(S (N caf\xe9))", "line 1: NUL bytes.*damaged.*UTF-16"),
        ("a.conllu", "# global.columns = ID LEMMA\n1\ta\n", "names no FORM"),
        ("a.conllu", "# global.columns = ID FORM\n1\ta\tb\n", "line 2: 3 column.* global.columns names 2"),
        ("a.conllu", table("1 New York _ X _ _ 0 root _ _\n"), "11 column.*mend the row"),
    ],
)
def test_a_refusal_names_what_the_file_is(write, name, content, message):
    with pytest.raises(UserError, match=message):
        list(read(write(name, content), encoding="latin-1"))


@pytest.mark.parametrize("name", ["a.conllu", "a"])
@pytest.mark.parametrize(
    ("text", "is_whole"),
    [
        ("#~global.columns~=~FORM~HEAD~XPOS~DEPREL~LEMMA\nOwls 2 N SBJ owl\nhunt 0 V ROOT hunt\n", True),
        ("1 Owls owl x N x _ _ 2 0 SBJ x _ _ A0\n2 hunt hunt x V x _ _ 0 1 ROOT x Y hunt.01 _\n", False),
        ("1 Owls owl _ N _ 2 SBJ _ _ *\n2 hunt hunt _ V _ 0 ROOT _ _ 1:VID\n", False),
    ],
)
def test_other_orders_of_columns(write, caplog, name, text, is_whole):
    [sentence] = read(write(name, table(text)))
    assert format_conllu(sentence) == table("1 Owls owl _ N _ 2 SBJ _ _\n2 hunt hunt _ V _ 0 ROOT _ _\n\n")
    assert ("not kept" not in caplog.text) == is_whole


def test_the_header_of_columns_holds_in_every_shard(write):
    path = write("a.conllu", "# global.columns = LEMMA FORM\nowl\tOwls\n\ngo\twent\n\n")
    assert [s.words for i in (1, 2) for s in read(path, shard=(i, 2))] == [("Owls",), ("went",)]


@pytest.mark.parametrize(
    ("text", "format", "count"),
    [
        ("a1\tThe tap drips.\t0\na2\tIt stopped.\t1\n", "lines", 2),
        ("(Laughter follows)\nWe went on.\n", "lines", 2),
        ("((laughs)) so we went\n", "lines", 1),
        ("<s> Owls hunt </s>\n<s> Mice hide </s>\n", "lines", 2),
        ("Owls\tN\t2\nhunt\tV\t0\n", "conll", 1),
        (OWLS, "trees", 1),
    ],
)
def test_a_guess_is_named(write, caplog, text, format, count):
    caplog.set_level(logging.INFO, "tagstruct")
    assert len(list(read([write("a.txt", text), write("b.txt", text)]))) == 2 * count
    [message] = caplog.messages
    assert "a.txt: guessed" in message and message.endswith(f"--from {format}")
