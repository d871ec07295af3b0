"""Axes: what a regime may set in an environment, and how its values get there."""

from sealegs.envs.axes.kinds import Axis, Choice, Flag, Number, Vector, Weights

__all__ = ["Axis", "Choice", "Flag", "Number", "Vector", "Weights"]
