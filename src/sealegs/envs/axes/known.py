"""The axes of Gymnasium's own environments.

That an attribute exists proves nothing there: some are read only by the constructor, the renderer
or the next reset. So each environment lists the axes that act, with whatever makes them act.
"""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sealegs.envs.axes.accessors import Accessor, KnownAxes
from sealegs.envs.axes.kinds import Flag, Number, axis_like
from sealegs.envs.layers import class_name

CARTPOLE_DERIVED: dict[str, Callable[[Any], Any]] = {
    "total_mass": lambda cart: cart.masspole + cart.masscart,
    "polemass_length": lambda cart: cart.masspole * cart.length,
}

POSITIVE_QUANTITIES = frozenset(
    {"masscart", "masspole", "length", "tau", "dt", "m", "l"}
    | {"LINK_LENGTH_1", "LINK_MASS_1", "LINK_MASS_2", "link_length_1", "link_mass_1", "link_mass_2"}
)


BEYOND_ACTION_SPACE = "actions never leave the action space, so a wider limit would change nothing"


def known_axes(env: Any) -> KnownAxes:
    """What is known about an unwrapped environment, or about the stock one that it extends."""
    for kind in type(env).__mro__:
        if describe := _CATALOG.get(class_name(kind).removeprefix("gymnasium.envs.")):
            return describe(env)
    return KnownAxes()


def is_gymnasiums_own(env: Any) -> bool:
    return type(env).__module__.startswith("gymnasium.envs.")


def _attribute(env: Any, name: str, then: Callable[[], None] = lambda: None) -> Accessor:
    def write(value: Any) -> None:
        setattr(env, name, value)
        then()

    start = getattr(env, name)
    axis = Number(start, above=0) if name in POSITIVE_QUANTITIES else axis_like(start)
    return Accessor(axis, write, lambda: getattr(env, name))


def _with(accessor: Accessor, **fields: Any) -> Accessor:
    return accessor._replace(axis=replace(accessor.axis, **fields))


def _attributes(
    env: Any, names: str, then: Callable[[], None] = lambda: None
) -> dict[str, Accessor]:
    return {name: _attribute(env, name, then) for name in names.split()}


def _cartpole(env: Any) -> KnownAxes:
    def derive() -> None:
        for name, rule in CARTPOLE_DERIVED.items():
            setattr(env, name, rule(env))

    names = "gravity masscart masspole length force_mag tau x_threshold theta_threshold_radians"
    reason = "it is worked out from masscart, masspole and length; set those"
    return KnownAxes(_attributes(env, names, derive), dict.fromkeys(CARTPOLE_DERIVED, reason))


def _pendulum(env: Any) -> KnownAxes:
    accessors = _attributes(env, "g m l dt max_speed max_torque")
    bound = max(float(env.action_space.high.max()), env.max_torque)
    accessors["max_torque"] = _with(
        accessors["max_torque"], low=0, high=bound, why_bounded=BEYOND_ACTION_SPACE
    )
    return KnownAxes(accessors, {"gravity": "it is called 'g' here"})


def _acrobot(env: Any) -> KnownAxes:
    names = (
        "LINK_LENGTH_1 LINK_MASS_1 LINK_MASS_2 LINK_COM_POS_1 LINK_COM_POS_2 LINK_MOI "
        "MAX_VEL_1 MAX_VEL_2 AVAIL_TORQUE torque_noise_max dt"
    )
    refused = {"LINK_LENGTH_2": "it only affects drawing", "gravity": "the dynamics fix it at 9.8"}
    return KnownAxes(_attributes(env, names), refused)


def _mountain_car(env: Any) -> KnownAxes:
    return KnownAxes(_attributes(env, "force gravity max_speed goal_position goal_velocity"))


def _continuous_mountain_car(env: Any) -> KnownAxes:
    accessors = _attributes(env, "power max_speed goal_position goal_velocity")
    return KnownAxes(accessors, {"gravity": "the dynamics fix it"})


def _lunar_lander(env: Any) -> KnownAxes:
    def set_gravity(value: float) -> None:
        env.gravity = value  # for the world that the next reset builds
        env.world.gravity = (0, value)

    gravity = Number(env.gravity, above=-12, high=0)
    accessors = {"gravity": Accessor(gravity, set_gravity, lambda: env.gravity)}
    refused = {"enable_wind": "turn it on in env.kwargs, and vary wind_power"}
    if env.enable_wind:
        return KnownAxes(accessors | _attributes(env, "wind_power turbulence_power"), refused)
    windless = dict.fromkeys(["wind_power", "turbulence_power"], "it needs env.kwargs.enable_wind")
    return KnownAxes(accessors, refused | windless)


def _tabulated(flag: str, *probabilities: str) -> Callable[[Any], KnownAxes]:
    """For a world whose constructor bakes its arguments into the transition table `P`.

    The `probabilities` act only while `flag` is true.
    """

    def describe(env: Any) -> KnownAxes:
        if env.spec is None or not is_gymnasiums_own(env):
            return KnownAxes()  # without the arguments it was made with, it cannot be made again
        parameters = inspect.signature(type(env)).parameters
        arguments = {name: each.default for name, each in parameters.items()} | env.spec.kwargs
        if "map_name" in arguments:
            arguments["desc"] = [b"".join(row).decode() for row in env.desc]  # it may be random

        def accessor(name: str) -> Accessor:
            def write(value: Any) -> None:
                if value != arguments[name]:
                    arguments[name] = value
                    env.P = type(env)(**arguments).P

            start = arguments[name]
            if name == flag:
                return Accessor(Flag(bool(start)), write)
            return Accessor(Number(start, low=0, high=1, requires=(flag, True)), write)

        return KnownAxes({name: accessor(name) for name in (flag, *probabilities)})

    return describe


def _mujoco(env: Any) -> KnownAxes:
    from sealegs.envs.axes.mujoco import mujoco_axes

    return mujoco_axes(env)


_CATALOG: dict[str, Callable[[Any], KnownAxes]] = {
    "classic_control.cartpole.CartPoleEnv": _cartpole,
    "classic_control.pendulum.PendulumEnv": _pendulum,
    "classic_control.acrobot.AcrobotEnv": _acrobot,
    "classic_control.mountain_car.MountainCarEnv": _mountain_car,
    "classic_control.continuous_mountain_car.Continuous_MountainCarEnv": _continuous_mountain_car,
    "box2d.lunar_lander.LunarLander": _lunar_lander,
    "toy_text.frozen_lake.FrozenLakeEnv": _tabulated("is_slippery", "success_rate"),
    "toy_text.cliffwalking.CliffWalkingEnv": _tabulated("is_slippery"),
    "toy_text.taxi.TaxiEnv": _tabulated("is_rainy", "rainy_probability"),
    "mujoco.mujoco_env.MujocoEnv": _mujoco,
}
