"""The axes of Gymnasium's own environments.

That an attribute exists proves nothing there: some are read only by the constructor, the renderer
or the next reset. So each environment lists the axes that act, with whatever makes them act.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sealegs.envs.axes import Axis, Flag, Number, axis_like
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


class Knob(NamedTuple):
    """An axis, and the functions that set it and read it on one environment."""

    axis: Axis
    turn: Callable[[Any], object]
    read: Callable[[], Any] | None = None


@dataclass(frozen=True)
class Stock:
    knobs: Mapping[str, Knob] = field(default_factory=dict)
    refused: Mapping[str, str] = field(default_factory=dict)
    """Attributes that would do nothing even in a subclass, each with the reason."""


def stock_axes(env: Any) -> Stock:
    """What is known about an unwrapped environment, or about the stock one that it extends."""
    for kind in type(env).__mro__:
        if describe := _CATALOG.get(class_name(kind).removeprefix("gymnasium.envs.")):
            return describe(env)
    return Stock()


def is_stock(env: Any) -> bool:
    return type(env).__module__.startswith("gymnasium.envs.")


def _attribute(env: Any, name: str, then: Callable[[], None] = lambda: None) -> Knob:
    def turn(value: Any) -> None:
        setattr(env, name, value)
        then()

    start = getattr(env, name)
    axis = Number(start, above=0) if name in POSITIVE_QUANTITIES else axis_like(start)
    return Knob(axis, turn, lambda: getattr(env, name))


def _with(knob: Knob, **fields: Any) -> Knob:
    return knob._replace(axis=replace(knob.axis, **fields))


def _attributes(env: Any, names: str, then: Callable[[], None] = lambda: None) -> dict[str, Knob]:
    return {name: _attribute(env, name, then) for name in names.split()}


def _cartpole(env: Any) -> Stock:
    def derive() -> None:
        for name, rule in CARTPOLE_DERIVED.items():
            setattr(env, name, rule(env))

    names = "gravity masscart masspole length force_mag tau x_threshold theta_threshold_radians"
    reason = "it is worked out from masscart, masspole and length; set those"
    return Stock(_attributes(env, names, derive), dict.fromkeys(CARTPOLE_DERIVED, reason))


def _pendulum(env: Any) -> Stock:
    knobs = _attributes(env, "g m l dt max_speed max_torque")
    bound = max(float(env.action_space.high.max()), env.max_torque)
    knobs["max_torque"] = _with(
        knobs["max_torque"], low=0, high=bound, why_bounded=BEYOND_ACTION_SPACE
    )
    return Stock(knobs, {"gravity": "it is called 'g' here"})


def _acrobot(env: Any) -> Stock:
    names = (
        "LINK_LENGTH_1 LINK_MASS_1 LINK_MASS_2 LINK_COM_POS_1 LINK_COM_POS_2 LINK_MOI "
        "MAX_VEL_1 MAX_VEL_2 AVAIL_TORQUE torque_noise_max dt"
    )
    refused = {"LINK_LENGTH_2": "it only affects drawing", "gravity": "the dynamics fix it at 9.8"}
    return Stock(_attributes(env, names), refused)


def _mountain_car(env: Any) -> Stock:
    return Stock(_attributes(env, "force gravity max_speed goal_position goal_velocity"))


def _continuous_mountain_car(env: Any) -> Stock:
    knobs = _attributes(env, "power max_speed goal_position goal_velocity")
    return Stock(knobs, {"gravity": "the dynamics fix it"})


def _lunar_lander(env: Any) -> Stock:
    def set_gravity(value: float) -> None:
        env.gravity = value  # for the world that the next reset builds
        env.world.gravity = (0, value)

    gravity = Number(env.gravity, above=-12, high=0)
    knobs = {"gravity": Knob(gravity, set_gravity, lambda: env.gravity)}
    refused = {"enable_wind": "turn it on in env.kwargs, and vary wind_power"}
    if env.enable_wind:
        return Stock(knobs | _attributes(env, "wind_power turbulence_power"), refused)
    windless = dict.fromkeys(["wind_power", "turbulence_power"], "it needs env.kwargs.enable_wind")
    return Stock(knobs, refused | windless)


def _tabulated(flag: str, *probabilities: str) -> Callable[[Any], Stock]:
    """For a world whose constructor bakes its arguments into the transition table `P`.

    The `probabilities` act only while `flag` is true.
    """

    def describe(env: Any) -> Stock:
        if env.spec is None or not is_stock(env):
            return Stock()  # without the arguments it was made with, it cannot be made again
        parameters = inspect.signature(type(env)).parameters
        arguments = {name: each.default for name, each in parameters.items()} | env.spec.kwargs
        if "map_name" in arguments:
            arguments["desc"] = [b"".join(row).decode() for row in env.desc]  # it may be random

        def knob(name: str) -> Knob:
            def turn(value: Any) -> None:
                if value != arguments[name]:
                    arguments[name] = value
                    env.P = type(env)(**arguments).P

            start = arguments[name]
            if name == flag:
                return Knob(Flag(bool(start)), turn)
            return Knob(Number(start, low=0, high=1, requires=(flag, True)), turn)

        return Stock({name: knob(name) for name in (flag, *probabilities)})

    return describe


def _mujoco(env: Any) -> Stock:
    from sealegs.envs.mujoco_axes import mujoco_axes

    return mujoco_axes(env)


_CATALOG: dict[str, Callable[[Any], Stock]] = {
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
