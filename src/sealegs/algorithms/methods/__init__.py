"""Continual methods, which compose on any gradient-based algorithm through `params.methods`.

Importing this package does not import JAX, so a document can be checked without it.
"""

from sealegs.algorithms.methods.method import Method, Update
from sealegs.algorithms.methods.settings import Triggered
from sealegs.config.registry import METHODS

register_method = METHODS.register

__all__ = ["Method", "Triggered", "Update", "register_method"]
