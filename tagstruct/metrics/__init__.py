"""Scores of predicted sentences against gold ones."""

from tagstruct.metrics.conll18 import score_conll18

__all__ = ["score_conll18"]
