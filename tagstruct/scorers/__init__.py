"""The scorers that come with the package, by their names in configs and saved models."""

SCORERS = {"linear": "tagstruct.scorers.linear.Linear", "network": "tagstruct.networks.scorer.Network"}
