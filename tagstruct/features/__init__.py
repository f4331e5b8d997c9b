"""Feature templates, their hashing, and the linear layer that scores parts."""

from tagstruct.features.linear import LinearScorer
from tagstruct.features.parts import Schema, Tokens

__all__ = ["LinearScorer", "Schema", "Tokens"]
