"""Axes that change a MuJoCo model and leave the current state alone."""

import functools
from typing import Any

import mujoco

from sealegs.envs.axes import Number
from sealegs.envs.stock import Knob


def mujoco_knobs(env: Any) -> dict[str, Knob]:
    model = env.model
    geom_friction, pair_friction = model.geom_friction.copy(), model.pair_friction.copy()
    mass, inertia = model.body_mass.copy(), model.body_inertia.copy()
    # A contact takes the larger of its two geoms' coefficients.
    own_friction = float(geom_friction[:, 0].max(initial=0))
    scale = 1.0
    scratch = functools.cache(lambda: mujoco.MjData(model))

    def set_friction(value: float) -> None:
        model.geom_friction[:], model.pair_friction[:] = geom_friction, pair_friction
        if value is not own_friction:  # a regime that leaves it out gets each geom's own back
            model.geom_friction[:, 0] = model.pair_friction[:, :2] = value

    def set_mass_scale(value: float) -> None:
        nonlocal scale
        if value != scale:
            scale = value
            model.body_mass[:], model.body_inertia[:] = mass * value, inertia * value
            # This recomputes the constants that depend on mass, and overwrites the data it gets.
            mujoco.mj_setConst(model, scratch())

    def set_gravity(value: float) -> None:
        model.opt.gravity[2] = value

    friction = Number(own_friction, above=0, description="The sliding friction of every geom.")
    mass_scale = Number(1.0, above=0, description="Multiplies every body's mass and inertia.")
    gravity = Number(float(model.opt.gravity[2]), high=0, description="Along z, so negative.")
    return {
        "friction": Knob(friction, set_friction),
        "mass_scale": Knob(mass_scale, set_mass_scale),
        "gravity": Knob(gravity, set_gravity),
    }
