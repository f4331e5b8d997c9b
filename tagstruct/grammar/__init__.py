"""Head rules, the way from trees to derivations and back, and the lifting of crossing arcs."""

from tagstruct.grammar.derivation import Derivation, Kind, extract
from tagstruct.grammar.heads import HeadRules
from tagstruct.grammar.induction import induce_heads, suitable_heads
from tagstruct.grammar.projective import deprojectivize, nonprojective, projectivize

__all__ = [
    "Derivation",
    "HeadRules",
    "Kind",
    "deprojectivize",
    "extract",
    "induce_heads",
    "nonprojective",
    "projectivize",
    "suitable_heads",
]
