"""The import path of version 0.2."""

from tagstruct.components.trees.rerankers import DependencyReranker, PhraseReranker

__all__ = ["DependencyReranker", "PhraseReranker"]
