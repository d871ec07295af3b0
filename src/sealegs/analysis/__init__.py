"""Traces in; metrics, statistics, tables and the report out."""

from sealegs.analysis.options import Scoring
from sealegs.analysis.runs import MemoryRun
from sealegs.analysis.study import Study, aggregate

__all__ = ["MemoryRun", "Scoring", "Study", "aggregate"]
