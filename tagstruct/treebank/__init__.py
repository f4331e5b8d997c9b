"""Sentences, and the files and corpora that hold them."""

from tagstruct.treebank.conllu import format_conllu
from tagstruct.treebank.corpora import Splits
from tagstruct.treebank.penn import Tokenisation
from tagstruct.treebank.reading import read, read_treebank
from tagstruct.treebank.sentence import MAX_WORDS, TOP, Sentence
from tagstruct.treebank.spelling import canonical, canonical_words, is_punctuation
from tagstruct.treebank.trees import bottom_up, format_tree, is_tag

__all__ = [
    "MAX_WORDS",
    "TOP",
    "Sentence",
    "Splits",
    "Tokenisation",
    "bottom_up",
    "canonical",
    "canonical_words",
    "format_conllu",
    "format_tree",
    "is_punctuation",
    "is_tag",
    "read",
    "read_treebank",
]
