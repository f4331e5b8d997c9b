"""What the bundled model learns from besides the English Web Treebank. All of it allows commercial use."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from tagstruct.treebank import corpora
from tagstruct.treebank.corpora import Options, Root, Splits, downloads
from tagstruct.treebank.reading import read_treebank
from tagstruct.treebank.sentence import TOP, Sentence
from tagstruct.treebank.trees import phrase_spans, tree_of
from tagstruct.treebank.word_lists import Row

_OPEN_GENRES = "academic", "bio", "court", "interview", "news", "voyage"
_NOT_IN_THE_WSJ = "NML", "CAPTION", "HEADING", "TITLE", "CIT"
_WH_WORDS = "WDT", "WP", "WP$"
_SENSE_KINDS = {"1": "noun", "2": "verb", "3": "adj", "4": "adv", "5": "adj"}
_RARE = 0.2  # A form's lemma is left out if it is so much rarer than another, as `leave` is beside `leaf`.
_PARTS_OF_SPEECH = {"noun": "NOUN", "verb": "VERB", "adj": "ADJ"}


def gum(root: Root = None, **options: Unpack[Options]) -> Splits:
    """GUM's tables, each with its tree. Only dev has the genres that forbid commercial use."""
    folder, documents = corpora.gum_documents(root)

    def read(names: list[str]) -> list[Sentence]:
        tables, trees = [f"dep/{name}.conllu" for name in names], [f"const/{name}.ptb" for name in names]
        if not root:
            downloads.from_github(*corpora.GUM, folder, tables + trees)
        both = (read_treebank([folder / name for name in files], **options) for files in (tables, trees))
        return [_with_phrases(table, bracketed) for table, bracketed in zip(*both, strict=True)]

    train = [name for name in documents["train"] if name.split("_")[1] in _OPEN_GENRES]
    return Splits(read(train), read(documents["dev"]), None)


def craft_phrases(root: Root = None, articles: int = 12, **options: Unpack[Options]) -> Splits:
    """The trees of CRAFT's first articles, and of one for dev, with only the WSJ's kinds of phrase."""
    train, dev = _craft("structural-annotation/treebank/penn/{}.tree", root, articles, 1, options)
    return Splits([_with_phrases(s, s) for s in train], [_with_phrases(s, s) for s in dev], None)


def craft_text(root: Root = None, articles: int | None = None, **options: Unpack[Options]) -> Splits:
    """Just the sentences and tokens of CRAFT, or of its first training `articles`. Its arcs are not UD's."""
    train, dev = (
        [Sentence(s.words, conll_lines=s.conll_lines, where=s.where, file=s.file) for s in sentences]
        for sentences in _craft(
            "structural-annotation/dependency/conllu/{}.conllu", root, articles, None, options
        )
    )
    return Splits(train, dev, None)


def _craft(
    pattern: str, root: Root, in_train: int | None, in_dev: int | None, options: Options
) -> Iterator[list[Sentence]]:
    folder, articles = corpora.craft_articles(root)
    for split in articles["train"][:in_train], articles["dev"][:in_dev]:
        names = list(map(pattern.format, split))
        if not root:
            downloads.from_github(*corpora.CRAFT, folder, names)
        yield read_treebank([folder / name for name in names], **options)


def _with_phrases(sentence: Sentence, bracketed: Sentence) -> Sentence:
    """GUM often has NP over `who` or `which`, where the other Penn-style treebanks have WHNP."""
    tags = bracketed.tags or ()
    phrases = [
        ("WHNP" if label == "NP" and tags[start] in _WH_WORDS else label, start, end)
        for label, start, end in phrase_spans(bracketed.tree)
        if label not in _NOT_IN_THE_WSJ
    ]
    tagged = list(zip(sentence.words, tags, strict=True))
    return replace(sentence, tree=tree_of(TOP, tagged, phrases or [("X", 0, len(tagged))]))


def wordnet(root: Root = None) -> Iterator[Row]:
    """WordNet 3.0 as a word list: its lemmas of one word, and its irregular forms."""
    folder = Path(root or downloads.from_nltk("wordnet"))
    uses: Counter[tuple[str, str]] = Counter()
    for sense, _, times in map(str.split, (folder / "cntlist.rev").read_text("utf-8").splitlines()):
        lemma, _, kind = sense.partition("%")
        uses[lemma, _SENSE_KINDS[kind[0]]] += int(times)
    for name, tag in _PARTS_OF_SPEECH.items():
        index, irregular = folder / f"index.{name}", folder / f"{name}.exc"
        entries = (line.partition(" ")[0] for line in index.read_text("utf-8").splitlines())
        lemmas = dict.fromkeys(filter(str.isalpha, entries))
        yield from (Row("", lemma, tag, None, None, str(index)) for lemma in lemmas)
        for form, *its_lemmas in map(str.split, irregular.read_text("utf-8").splitlines()):
            most = max(uses[lemma, name] for lemma in its_lemmas)
            its_lemmas = [lemma for lemma in its_lemmas if uses[lemma, name] >= _RARE * most]
            if form.isalpha() and not lemmas.keys().isdisjoint(its_lemmas):
                for lemma in filter(lemmas.__contains__, [*its_lemmas, form]):  # `found` is a verb too.
                    yield Row(form, lemma, tag, None, None, str(irregular))
