"""Head rules, the way from trees to derivations and back, and the lifting of crossing arcs."""

from tagstruct.grammar.derivation import extract
from tagstruct.grammar.heads import HeadRules

__all__ = ["HeadRules", "extract"]
