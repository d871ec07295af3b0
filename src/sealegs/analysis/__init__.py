"""Traces in; metrics, statistics, tables and the report out."""

from sealegs.analysis.options import Scoring
from sealegs.analysis.scoring.metrics import register_metric
from sealegs.analysis.study import Study, aggregate
from sealegs.analysis.traces.runs import MemoryRun

__all__ = ["MemoryRun", "Scoring", "Study", "aggregate", "register_metric"]
