"""The scorers that come with the package, by their names in configs and saved models."""

from collections.abc import Mapping

from tagstruct.networks.scorer import Network
from tagstruct.pipeline import Scorer
from tagstruct.scorers.linear import Linear

SCORERS: Mapping[str, type[Scorer]] = {"linear": Linear, "network": Network}
