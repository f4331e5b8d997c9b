"""Distributions over dependency trees: scores and lengths in; best trees, marginals and likelihoods out."""

from tagstruct.charts.eisner import Eisner

__all__ = ["Eisner"]
