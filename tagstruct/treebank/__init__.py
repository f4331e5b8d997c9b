"""Sentences, and the files and corpora that hold them."""

from tagstruct.treebank.brackets import bottom_up, format_tree, is_tag
from tagstruct.treebank.conll import format_conllu
from tagstruct.treebank.corpora import Splits
from tagstruct.treebank.reading import read, read_treebank
from tagstruct.treebank.sentence import MAX_WORDS, TOP, Sentence
from tagstruct.treebank.spelling import canonical, canonical_words, is_punctuation
from tagstruct.treebank.text import Tokenisation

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
