"""The import path of version 0.2."""

from tagstruct.pipeline.stage import Stage

__all__ = ["Stage"]
