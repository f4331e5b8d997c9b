"""The corpora that configs name, each read into its standard splits.

`root` is the corpus's own folder. Without it a public corpus lives under `$TAGSTRUCT_DATA`, and is
downloaded there when missing.
"""

import logging
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TypedDict, Unpack

from tagstruct.errors import UserError
from tagstruct.treebank.corpora import downloads
from tagstruct.treebank.files import Paths, expand
from tagstruct.treebank.reading import read, read_treebank
from tagstruct.treebank.sentence import Sentence

log = logging.getLogger(__name__)

Root = str | Path | None
Sections = int | str | Iterable[int | str]

CRAFT = "UCDenver-ccp/CRAFT", "2abe82b8bb8089448b84937d5f61d8c218011322"
GUM = "amir-zeldes/gum", "72ce5ac14978a324c2fd18d49484e65292cbe316"

_SPLITS = "train", "dev", "test"
_WSJ_FILE = re.compile(r"wsj_(\d\d)\d\d\.mrg(\.gz)?")
_BASQUE_DEV_SENTENCES = 200
_CHUNKING_DEV_SENTENCES = 400
_UD_RELEASE = "r2.17"
_UD_NAME = re.compile(r"[A-Za-z]\w*-\w+", re.ASCII)
_HELD_OUT = 10  # A treebank with no dev file gives up the last of so many parts of its training one.


@dataclass(frozen=True, repr=False)
class Splits:
    train: list[Sentence]
    dev: list[Sentence]
    test: list[Sentence] | None

    def by_corpus(self) -> dict[str, "Splits"]:
        """The treebank's, whose name is empty, and those of each corpus under `data.more`."""
        splits = self.train, self.dev, self.test or []
        found = {}
        for name in dict.fromkeys(["", *(sentence._corpus for sentence in self.train)]):
            train, dev, test = ([s for s in split if s._corpus == name] for split in splits)
            found[name] = Splits(train, dev, test or None)
        return found


class Options(TypedDict, total=False):
    """The keywords of `read_treebank`."""

    encoding: str
    skip_bad: bool
    lemma_leaves: bool
    spaced_words: bool
    function_separator: str | None
    columns: Sequence[str] | None


def files(
    train: Paths | None, dev: Paths | None = None, test: Paths | None = None, **options: Unpack[Options]
) -> Splits:
    """The user's own files, folders or patterns. Without `dev`, the end of each in `train` is held out."""
    # Every path is looked up before the first is read, so that a misspelt one is reported at once.
    paths = [None if split is None else expand(split) for split in (train, dev, test)]
    sentences, held_out, tested = (
        [] if split is None else read_treebank(split, **options) for split in paths
    )
    firsts = [split[0] for split in (sentences, held_out, tested) if split]
    for first in firsts:
        if (first.tree is None) != (firsts[0].tree is None):
            raise UserError(f"{first.where}: trees and CoNLL cannot be mixed (compare {firsts[0].where})")
    if sentences and not held_out:
        entries = [train] if isinstance(train, str | os.PathLike) else list(train or ())
        entry_of_file = [number for number, entry in enumerate(entries) for _ in expand(entry)]
        by_entry = groupby(sentences, lambda sentence: entry_of_file[sentence.document])
        sentences, held_out = hold_out([list(entry) for _, entry in by_entry], "the treebank", "development")
    return Splits(sentences, held_out, tested or None)


def demo(**options: Unpack[Options]) -> Splits:
    """The small, model-labelled English treebank that ships in the package."""
    folder = Path(__file__).parents[1] / "demo"
    return files(folder / "train.mrg", folder / "dev.mrg", folder / "test.mrg", **options)


def wsj_sample(root: Root = None, **options: Unpack[Options]) -> Splits:
    """NLTK's sample of the Penn Treebank: files 1-139, 140-159 and 160-199."""
    folder = Path(root or downloads.from_nltk("treebank")) / "combined"
    paths = [folder / f"wsj_{number:04}.mrg" for number in range(1, 200)]
    return files(paths[:139], paths[139:159], paths[159:], **options)


def wsj_full(
    root: Root = None,
    train: Sections = "02-21",
    dev: Sections = "22",
    test: Sections | None = "23",
    **options: Unpack[Options],
) -> Splits:
    """The licensed Penn Treebank, from any folder above its `wsj_SSNN.mrg` files, in either letter case.

    Sections are numbers, ranges such as `02-21`, or lists of them.
    """
    root = root or os.environ.get("PTB_ROOT")
    remedy = (
        "Set PTB_ROOT or data.root to the folder that holds parsed/mrg/wsj (LDC99T42), "
        "or try the free sample with +experiment=wsj_sample."
    )
    if not root:
        raise UserError(f"The full Penn Treebank is licensed and cannot be downloaded.\n{remedy}")
    by_section: dict[int, dict[str, Path]] = {}
    for folder, _, names in sorted(os.walk(os.path.expanduser(root), followlinks=True)):
        for name in names:
            if match := _WSJ_FILE.fullmatch(name.lower()):
                by_section.setdefault(int(match[1]), {}).setdefault(name.lower()[:8], Path(folder, name))

    def paths(sections: Sections) -> list[Path]:
        numbers = _section_numbers(sections)
        if missing := [f"{number:02}" for number in numbers if number not in by_section]:
            raise UserError(f"{root} has no wsj_*.mrg files for section(s) {', '.join(missing)}.\n{remedy}")
        return [path for number in numbers for _, path in sorted(by_section[number].items())]

    return files(paths(train), paths(dev), None if test is None else paths(test), **options)


def _section_numbers(sections: Sections) -> list[int]:
    # YAML reads [02, 08] as [2, "08"], so everything goes through text.
    text = str(sections) if isinstance(sections, int | str) else ",".join(map(str, sections))
    numbers: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d\d?)(?:-(\d\d?))?\s*", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else ()
        if not span:
            raise UserError(f"{text!r} does not name WSJ sections; write them like 22 or 02-21")
        numbers += span
    return numbers


def craft(root: Root = None, **options: Unpack[Options]) -> Splits:
    """The Colorado Richly Annotated Full Text corpus, split by its own lists of articles."""
    folder, articles = craft_articles(root)
    train, dev, test = (
        [f"structural-annotation/treebank/penn/{article}.tree" for article in articles[split]]
        for split in _SPLITS
    )
    return _published(None if root else CRAFT, folder, train, dev, test, options)


def craft_articles(root: Root) -> tuple[Path, dict[str, list[str]]]:
    """CRAFT's folder, and its articles by split."""
    folder = Path(root or downloads.data_folder() / "CRAFT").expanduser()
    lists = [f"articles/ids/craft-ids-{split}.txt" for split in _SPLITS]
    if not root:
        downloads.from_github(*CRAFT, folder, lists)
    articles = (Path(path).read_text().split() for path in expand(folder / name for name in lists))
    return folder, dict(zip(_SPLITS, articles, strict=True))


def gum(root: Root = None, **options: Unpack[Options]) -> Splits:
    """The Georgetown University Multilayer corpus, whose trees are a parser's output from gold tags."""
    folder, documents = gum_documents(root)
    train, dev, test = ([f"const/{name}.ptb" for name in documents[split]] for split in _SPLITS)
    return _published(None if root else GUM, folder, train, dev, test, options)


def gum_documents(root: Root) -> tuple[Path, dict[str, list[str]]]:
    """GUM's folder, and its documents by split. Reddit's lack their words, and are left out."""
    folder = Path(root or downloads.data_folder() / "gum").expanduser()
    if not root:
        downloads.from_github(*GUM, folder, ["splits.md"])
    [listing] = expand(folder / "splits.md")
    parts = re.split(r"(?m)^## +(\w+)", Path(listing).read_text("utf-8"))
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    documents = {split: re.findall(r"GUM_(?!reddit)\w+", sections.get(split, "")) for split in _SPLITS}
    if not all(documents.values()):
        raise UserError(f"{listing} must list GUM's documents under ## train, ## dev and ## test")
    return folder, documents


def gum_words(root: Root = None) -> list[Sentence]:
    """The words of GUM's training and development documents, as unlabelled text."""
    splits = gum(root)
    brackets = {"-LRB-": "(", "-RRB-": ")"}
    return [
        Sentence(tuple(brackets.get(word, word) for word in sentence.words), where=sentence.where)
        for sentence in splits.train + splits.dev
    ]


def conll2000(root: Root = None, **options: Unpack[Options]) -> Splits:
    """The chunks of the CoNLL 2000 shared task, with the end of its training file as dev."""
    folder = Path(root or downloads.from_nltk("conll2000"))
    options.setdefault("columns", ["word", "pos", "chunk"])
    train, test = (read_treebank(folder / name, **options) for name in ("train.txt", "test.txt"))
    return Splits(train[:-_CHUNKING_DEV_SENTENCES], train[-_CHUNKING_DEV_SENTENCES:], test)


def conll2000_words(root: Root = None) -> list[Sentence]:
    """Its words, which are from the WSJ, as unlabelled text."""
    folder = Path(root or downloads.from_nltk("conll2000"))
    sentences = read([folder / "train.txt", folder / "test.txt"], "columns")
    return [Sentence(sentence.words, where=sentence.where) for sentence in sentences]


def ud(treebank: str, root: Root = None, **options: Unpack[Options]) -> Splits:
    """A Universal Dependencies treebank by its name, such as `French-Sequoia`.

    If it has only one of the training and development files, the end of that is held out for development.
    """
    folder = Path(root).expanduser() if root else _ud_folder(str(treebank))
    train, dev, test = _ud_files(folder)
    if not train and not dev:
        raise UserError(
            f"{folder} has no *-ud-train.conllu or *-ud-dev.conllu; small treebanks have only a test file. "
            "To train on that, split it and use data=files."
        )
    sentences = read_treebank(train or dev, **options)
    words = [word for sentence in sentences for word in sentence.words]
    if words.count("_") > len(words) / 2:
        raise UserError(
            f"{folder} is published without its words, which are all _; its README says how to restore them"
        )
    if train and dev:
        held_out = read_treebank(dev, **options)
    else:
        sentences, held_out = hold_out([sentences], folder, "development" if train else "training")
    if not test:
        log.warning("%s lacks the test files, so there will be no test scores", folder)
    return Splits(sentences, held_out, read_treebank(test, **options) if test else None)


def is_ud_name(name: str) -> bool:
    """A file or a folder of the user's wins over a treebank of that name."""
    return bool(_UD_NAME.fullmatch(name)) and not os.path.exists(name)


def ud_training_files(treebank: str) -> list[Path]:
    """Or else its development or its test files, since a small treebank may have no others."""
    folder = _ud_folder(treebank)
    if files := next(filter(None, _ud_files(folder)), None):
        return files
    raise UserError(f"{folder} has no *-ud-train.conllu")


def _ud_files(folder: Path) -> list[list[Path]]:
    """They are named by a language code, and a large training set comes in several."""
    if not folder.is_dir():
        raise UserError(f"{folder}: no such file or folder")
    return [sorted(folder.glob(f"*-ud-{split}*.conllu")) for split in _SPLITS]


def _ud_folder(name: str) -> Path:
    """The user's copy, or else the release. That has its own folder, since `ewt` is at another commit."""
    if not _UD_NAME.fullmatch(name := name.removeprefix("UD_")):
        raise UserError(f"{name!r} is not a treebank's name; write it like data.treebank=French-Sequoia")
    copy = downloads.data_folder() / f"UD_{name}"
    if copy.is_dir():
        return copy
    release = copy.with_name(f"{copy.name}-{_UD_RELEASE}")
    if not release.is_dir():
        try:
            downloads.from_github_tag(f"UniversalDependencies/{copy.name}", _UD_RELEASE, release)
        except UserError as error:
            raise UserError(f"{error}\nA 404 means that release {_UD_RELEASE} has no {name}.") from error
    return release


def hold_out(
    entries: Sequence[Sequence[Sentence]], folder: Path | str, lacking: str
) -> tuple[list[Sentence], list[Sentence]]:
    """The rest, and the last tenth of each entry. Sentences with only tags stay, if others have trees."""
    has_trees = not all(sentence._has_only_tags for entry in entries for sentence in entry)
    scorable: list[Sentence] = []
    held_out: list[Sentence] = []
    for entry in entries:
        scorable += [sentence for sentence in entry if not (has_trees and sentence._has_only_tags)]
        held_out += scorable[len(scorable) - (len(scorable) // _HELD_OUT - len(held_out)) :]
    if len(scorable) < 2:
        raise UserError(
            f"{folder} has no {lacking} file, and too few sentences to hold some out; annotate another"
        )
    held_out = held_out or scorable[-1:]
    of_each = ", from each entry in proportion," * (len(entries) > 1)
    log.warning(
        "%s has no %s file, so the last %d of its other %d sentences%s are held out for development",
        *(folder, lacking, len(held_out), len(scorable), of_each),
    )
    taken = set(map(id, held_out))
    return [sentence for entry in entries for sentence in entry if id(sentence) not in taken], held_out


def ewt(root: Root = None, **options: Unpack[Options]) -> Splits:
    """Universal Dependencies' English Web Treebank."""
    return _universal("UD_English-EWT", "15d613d8447b3478787d4c278730a1e48a945efb", "en_ewt", root, options)


def hungarian(root: Root = None, **options: Unpack[Options]) -> Splits:
    """Universal Dependencies' Szeged treebank."""
    commit = "8f08ba648e6f6345212a721b7cb1ad78c5924f0e"
    return _universal("UD_Hungarian-Szeged", commit, "hu_szeged", root, options)


def basque(root: Root = None, **options: Unpack[Options]) -> Splits:
    """NLTK's part of the CoNLL 2007 Basque treebank, with the end of its training file as dev.

    The publisher's files are Latin-1, whatever `encoding` says.
    """
    folder = Path(root or downloads.from_nltk("conll2007"))
    options["encoding"] = "latin-1"
    train, test = (read_treebank(folder / name, **options) for name in ("eus.train", "eus.test"))
    return Splits(train[:-_BASQUE_DEV_SENTENCES], train[-_BASQUE_DEV_SENTENCES:], test)


def _universal(name: str, commit: str, prefix: str, root: Root, options: Options) -> Splits:
    source = (f"UniversalDependencies/{name}", commit)
    folder = Path(root or downloads.data_folder() / name).expanduser()
    train, dev, test = ([f"{prefix}-ud-{split}.conllu"] for split in _SPLITS)
    return _published(None if root else source, folder, train, dev, test, options)


def _published(
    source: tuple[str, str] | None,
    folder: Path,
    train: list[str],
    dev: list[str],
    test: list[str],
    options: Options,
) -> Splits:
    """A corpus from a repository and commit. A copy that lacks only its test files is used as it is."""

    def present(names: list[str]) -> bool:
        return all((folder / name).exists() for name in names)

    def paths(names: list[str]) -> list[Path]:
        return [folder / name for name in names]

    if source and not present(train + dev):
        downloads.from_github(*source, folder, test + dev + train)
    splits = files(paths(train), paths(dev), paths(test) if present(test) else None, **options)
    if splits.test is None:
        log.warning("%s lacks the test files, so there will be no test scores", folder)
    return splits
