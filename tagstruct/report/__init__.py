"""Runs compared in one HTML file, from the records in their folders."""

from tagstruct.report.page import render
from tagstruct.report.runs import read_runs

__all__ = ["read_runs", "render"]
