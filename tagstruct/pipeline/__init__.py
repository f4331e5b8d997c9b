"""What runs any list of components, and what a component, a layer or a scorer of your own is made from."""

from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.component import Component, Request, Setup
from tagstruct.pipeline.layer import Column, Layer, Spans
from tagstruct.pipeline.problem import Problem
from tagstruct.pipeline.scorer import Scorer
from tagstruct.pipeline.structured import Generative, Structured

__all__ = [
    "Batch",
    "Column",
    "Component",
    "Generative",
    "Layer",
    "Problem",
    "Request",
    "Scorer",
    "Setup",
    "Spans",
    "Structured",
]
