"""Scores of predicted sentences against gold ones."""

from tagstruct.metrics.attachments import score_attachments
from tagstruct.metrics.brackets import score_brackets

__all__ = ["score_attachments", "score_brackets"]
