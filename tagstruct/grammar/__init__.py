"""Head rules, and the way from trees to derivations and back."""

from tagstruct.grammar.derivation import Derivation, Kind, extract
from tagstruct.grammar.heads import HeadRules

__all__ = ["Derivation", "HeadRules", "Kind", "extract"]
