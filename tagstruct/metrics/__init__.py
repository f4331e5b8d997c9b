"""Scores of predicted sentences against gold ones."""

from tagstruct.metrics.attachments import score_attachments
from tagstruct.metrics.brackets import score_brackets
from tagstruct.metrics.conll18 import score_conll18

__all__ = ["score_attachments", "score_brackets", "score_conll18"]
