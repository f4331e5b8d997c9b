"""Distributions over dependency trees: scores and lengths in; best trees, marginals and likelihoods out."""

from tagstruct.charts.crf import DependencyCRF
from tagstruct.charts.eisner import Eisner
from tagstruct.charts.grandchild import Grandchild
from tagstruct.charts.sibling import Sibling
from tagstruct.charts.spanning import SpanningTree

__all__ = ["DependencyCRF", "Eisner", "Grandchild", "Sibling", "SpanningTree"]
