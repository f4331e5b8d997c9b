"""The import path of version 0.2."""

from tagstruct.components.parsers.first_order import FirstOrderParser

__all__ = ["FirstOrderParser"]
