"""Backends, and the continual methods that compose on them.

Importing this package does not import JAX, so a document can be checked without it.
"""

from sealegs.algorithms.backend import Backend, Block, Learner, Task, Window
from sealegs.config.registry import BACKENDS

register_backend = BACKENDS.register

__all__ = ["Backend", "Block", "Learner", "Task", "Window", "register_backend"]
