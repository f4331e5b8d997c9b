"""Rerankers: last components whose parts see more of a tree than any chart could.

They learn from the trees that a parser gave to sentences which it had not seen, so the parser before them
needs `folds` as well as a `shortlist`.
"""

from tagstruct.components.trees.rerankers.dependencies import DependencyReranker
from tagstruct.components.trees.rerankers.phrases import PhraseReranker

__all__ = ["DependencyReranker", "PhraseReranker"]
