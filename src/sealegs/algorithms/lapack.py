"""The linear algebra library behind JAX's solvers and decompositions on a CPU."""

import importlib


def load_lapack() -> None:
    """Call it while building anything that compiles `jnp.linalg`.

    JAX would load SciPy's library only as it compiles, after `run.threads` has been applied to
    those already loaded. Its spare threads would then spin, and could change the rounding.
    """
    importlib.import_module("scipy.linalg")
