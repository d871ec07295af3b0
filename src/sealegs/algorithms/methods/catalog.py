"""The built-in methods."""

from sealegs.config.registry import METHODS


def _add(name: str, module: str, method: str) -> None:
    package = "sealegs.algorithms.methods"
    METHODS.add(name, f"{package}.{module}:{method}", f"{package}.settings:{method}Settings")


_add("ewc", "ewc", "EWC")
_add("replay", "replay", "Replay")
_add("l2_init", "regularizers", "L2Init")
_add("weight_decay", "regularizers", "WeightDecay")
_add("shrink_perturb", "shrink_perturb", "ShrinkPerturb")
_add("redo", "redo", "ReDo")
_add("continual_backprop", "continual_backprop", "ContinualBackprop")
_add("freeze", "controls", "Freeze")
_add("reset", "controls", "Reset")
