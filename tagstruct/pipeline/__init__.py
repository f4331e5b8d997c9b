"""What runs any list of components, and what a component or a scorer of your own is made from."""

from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.component import Component, Request
from tagstruct.pipeline.scorer import Scorer

__all__ = ["Batch", "Component", "Request", "Scorer"]
