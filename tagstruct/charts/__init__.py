"""Distributions over dependency trees: scores and lengths in; best trees, marginals and likelihoods out."""

from tagstruct.charts.crf import DependencyCRF
from tagstruct.charts.eisner import Eisner
from tagstruct.charts.grandchild import Grandchild
from tagstruct.charts.sibling import Sibling
from tagstruct.charts.spanning import SpanningTree
from tagstruct.charts.spinal import Spinal, SpinalChart
from tagstruct.charts.spinal.beam import Beam

__all__ = [
    "Beam",
    "DependencyCRF",
    "Eisner",
    "Grandchild",
    "Sibling",
    "SpanningTree",
    "Spinal",
    "SpinalChart",
]
