"""Distributions over trees and sequences: scores and lengths in; best structures and marginals out."""

from tagstruct.charts.chain import LinearChain
from tagstruct.charts.cky import CKY
from tagstruct.charts.dropins.counted import AlignmentCRF, SemiMarkovCRF, SentCFG
from tagstruct.charts.dropins.dense import DependencyCRF, LinearChainCRF, TreeCRF
from tagstruct.charts.eisner import Eisner
from tagstruct.charts.grandchild import Grandchild
from tagstruct.charts.pcfg import PCFG
from tagstruct.charts.recurrence import Recurrence
from tagstruct.charts.recurrence.textbook import Alignment, SemiMarkov
from tagstruct.charts.sibling import Sibling
from tagstruct.charts.spanning import SpanningTree
from tagstruct.charts.spinal import Spinal, SpinalChart
from tagstruct.charts.spinal.beam import Beam

__all__ = [
    "CKY",
    "PCFG",
    "Alignment",
    "AlignmentCRF",
    "Beam",
    "DependencyCRF",
    "Eisner",
    "Grandchild",
    "LinearChain",
    "LinearChainCRF",
    "Recurrence",
    "SemiMarkov",
    "SemiMarkovCRF",
    "SentCFG",
    "Sibling",
    "SpanningTree",
    "Spinal",
    "SpinalChart",
    "TreeCRF",
]
