"""Axes that change a MuJoCo model and leave the current state alone."""

import functools
from collections.abc import Hashable
from typing import Any

import mujoco
import numpy as np

from sealegs.envs.axes.accessors import Accessor, KnownAxes
from sealegs.envs.axes.kinds import Number


class _MixedFriction(Number):
    """Its starting value stands for each geom's own friction, which no one number gives."""

    def canonical(self, value: Any) -> Hashable:
        return None if value is self.default else float(value)


def mujoco_axes(env: Any) -> KnownAxes:
    """The axes that act on this model, and the reason why each of the others would not."""
    model = env.model
    geom_friction, pair_friction = model.geom_friction.copy(), model.pair_friction.copy()
    mass, inertia = model.body_mass.copy(), model.body_inertia.copy()
    # A contact takes the larger of its two geoms' coefficients.
    own_friction = float(geom_friction[:, 0].max(initial=0))
    scratch = functools.cache(lambda: mujoco.MjData(model))

    def set_friction(value: float) -> None:
        model.geom_friction[:], model.pair_friction[:] = geom_friction, pair_friction
        if value is not own_friction:  # a regime that leaves it out gets each geom's own back
            model.geom_friction[:, 0] = model.pair_friction[:, :2] = value

    def set_mass_scale(value: float) -> None:
        if not np.array_equal(model.body_mass, mass * value):
            model.body_mass[:], model.body_inertia[:] = mass * value, inertia * value
            # This recomputes the constants that depend on mass, and overwrites the data it gets.
            mujoco.mj_setConst(model, scratch())

    def set_gravity(value: float) -> None:
        model.opt.gravity[2] = value

    is_uniform = {*geom_friction[:, 0], *pair_friction[:, :2].flat} <= {own_friction}
    kind = Number if is_uniform else _MixedFriction
    friction = kind(own_friction, above=0, description="The sliding friction of every geom.")
    mass_scale = Number(1.0, above=0, description="Multiplies every body's mass and inertia.")
    gravity = Number(float(model.opt.gravity[2]), high=0, description="Along z, so negative.")
    accessors = {
        "friction": Accessor(friction, set_friction),
        "mass_scale": Accessor(mass_scale, set_mass_scale),
        "gravity": Accessor(gravity, set_gravity, lambda: float(model.opt.gravity[2])),
    }
    refused = {}
    if not _has_friction(model):
        refused["friction"] = "this model has no contacts with friction"
    if not _can_fall(model):
        refused["gravity"] = "this model moves only in the horizontal plane"
    return KnownAxes(
        {name: accessor for name, accessor in accessors.items() if name not in refused}, refused
    )


def _has_friction(model: Any) -> bool:
    """Whether MuJoCo's collision filter lets any two geoms meet in a contact with friction."""
    if model.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_CONTACT:
        return False
    collides = (model.geom_contype[:, None] & model.geom_conaffinity) != 0
    body = model.body_weldid[model.geom_bodyid]
    has_friction = np.maximum(model.geom_condim[:, None], model.geom_condim) > 1
    return bool(
        (collides & has_friction & (body[:, None] != body)).any() or any(model.pair_dim > 1)
    )


def _can_fall(model: Any) -> bool:
    """Whether any joint can change the height of a body's centre of mass."""
    data, jacobian = mujoco.MjData(model), np.zeros((3, model.nv))
    # An upright pendulum is level to first order, so the pose is a generic one.
    mujoco.mj_integratePos(model, data.qpos, np.linspace(0.3, 0.7, model.nv), 1)
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    for body in range(model.nbody):
        mujoco.mj_jacBodyCom(model, data, jacobian, None, body)
        if np.abs(jacobian[2]).max(initial=0) > 1e-9:
            return True
    return False
