"""Learners for structured models. Each is a torch optimizer, and sees parts and charts, never words."""

from tagstruct.optim.eg import EG
from tagstruct.optim.learner import Learner
from tagstruct.optim.mira import MIRA
from tagstruct.optim.perceptron import Perceptron

__all__ = ["EG", "MIRA", "Learner", "Perceptron"]
