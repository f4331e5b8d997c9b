"""Sentences, and the files and corpora that hold them."""

from tagstruct.treebank.reading import read
from tagstruct.treebank.sentence import Sentence
from tagstruct.treebank.trees import format_tree

__all__ = ["Sentence", "format_tree", "read"]
