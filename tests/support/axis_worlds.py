"""Environments that take their axes in ordinary ways, some of which do not work."""

import dataclasses
import sqlite3
import threading

import gymnasium
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from worlds import Gauge

from sealegs.envs.axes import Number
from sealegs.envs.compiled import CompiledEnv, Outcome, Start

CALLS = []
"""One entry for each step of a `Counted` environment, in any instance."""


class ReadOnce(Gauge):
    """Reads `level` only in its constructor. `bonus` works."""

    def __init__(self, level=1.0):
        super().__init__(length=10, level=level)
        self.bonus = 0.0
        self._derive()

    def _derive(self):
        self._gain = 2 * self.level

    def _pay(self, action):
        return self._gain + getattr(self, "bonus", 0)

    def render(self):
        return f"level {self.level}"


class Counted(ReadOnce):
    def step(self, action):
        CALLS.append(action)
        return super().step(action)


class Noisy(ReadOnce):
    def _pay(self, action):
        return self._gain + np.random.random()


class Unrepeatable(ReadOnce):
    def _pay(self, action):
        return self._gain + np.random.default_rng().random()


class Reported(ReadOnce):
    """Shows `level` in `info`, and still does nothing with it."""

    def step(self, action):
        observation, reward, terminated, truncated, _ = super().step(action)
        return observation, reward, terminated, truncated, {"level": self.level, "age": self._age}


class Ignores(ReadOnce):
    regime_axes = ("level", "bonus")

    def apply_regime(self, axes):
        self.bonus = axes["bonus"]


class Stores(ReadOnce):
    regime_axes = ("level", "bonus")

    def apply_regime(self, axes):
        self.level, self.bonus = axes["level"], axes["bonus"]


class Rederives(Stores):
    def apply_regime(self, axes):
        super().apply_regime(axes)
        self._derive()


class Late(Gauge):
    """`level` matters from step 300 of an episode on, which no trial reaches."""

    def _pay(self, action):
        return self._late_pay() if self._age > 300 else 0.0

    def _late_pay(self):
        return self.level


def _wage(env):
    return env.level


class LateByFunction(Late):
    def _late_pay(self):
        return _wage(self)


class LateByBase(Late):
    def _late_pay(self):
        return super()._late_pay()


class LateByInfo(Late):
    def _info(self):
        return {"wage": self.level}

    def _late_pay(self):
        return self._info()["wage"]


class LateByName(Late):
    def _late_pay(self):
        return getattr(self, "lev" + "el"[: self._age])


class _Part:
    def __init__(self, owner):
        self._owner = owner

    def __call__(self):
        return self._owner.level


class LateByPart(Late):
    def reset(self, **options):
        self._part = _Part(self)
        return super().reset(**options)

    def _late_pay(self):
        return self._part()


class LateByClosure(Late):
    def __init__(self):
        super().__init__()
        self._late_pay = lambda: self.level


_PLANT = {"setting": 1.0}


class LateByGlobal(Late):
    regime_axes = ("level",)

    def apply_regime(self, axes):
        self.level = _PLANT["setting"] = axes["level"]

    def _late_pay(self):
        return _PLANT["setting"]


class LateByDatabase(Late):
    regime_axes = ("level",)

    def __init__(self):
        super().__init__()
        self._database = sqlite3.connect(":memory:")

    def apply_regime(self, axes):
        self.level = axes["level"]
        self._database.execute(f"pragma user_version = {int(self.level)}")

    def _late_pay(self):
        return self._database.execute("pragma user_version").fetchone()[0]

    def close(self):
        self._database.close()


class LateByProperty(Late):
    @property
    def level(self):
        return self._setting

    @level.setter
    def level(self, value):
        self._setting = value

    def _late_pay(self):
        return self._setting


class ReadAtReset(Gauge):
    def __init__(self):
        super().__init__(length=10)

    def reset(self, **options):
        self._gain = self.level
        return super().reset(**options)

    def _pay(self, action):
        return self._gain


class PassedAndReadAtReset(ReadAtReset):
    regime_axes = ("level",)

    def apply_regime(self, axes):
        self.level = axes["level"]


class Contextual(gymnasium.Wrapper):
    """As CARL's environments do, writes a context into CartPole at its first reset."""

    def __init__(self, gravity=9.8):
        super().__init__(gymnasium.make("CartPole-v1"))
        self._context = {"gravity": gravity}

    def reset(self, **options):
        vars(self.unwrapped).update(self._context)
        self._context = {}
        return super().reset(**options)

    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, self.unwrapped.gravity, *rest


class SetByReset(Gauge):
    """Its constructor's `level` is a placeholder."""

    def __init__(self):
        super().__init__(length=3, level=0)

    def reset(self, **options):
        self.level = 2
        return super().reset(**options)

    def state_dict(self):
        return {"age": self._age}

    def load_state_dict(self, state):
        self._age = state["age"]


class Hidden(Gauge):
    """Keeps its axis under another name, and sets it only if it is given."""

    regime_axes = ("setting",)

    def __init__(self):
        super().__init__(length=3)

    def apply_regime(self, axes):
        self.level = axes.get("setting", self.level)


class HiddenAndUndone(Hidden):
    regime_axes = {"setting": 1.0}  # noqa: RUF012

    def reset(self, **options):
        self.level = 1.0
        return super().reset(**options)


@dataclasses.dataclass
class Climate:
    t_mean: float = 1.0
    t_swing: float = 10.0
    unused: float = 0.0
    lock: object = dataclasses.field(default_factory=threading.Lock)


@dataclasses.dataclass(frozen=True)
class FrozenClimate:
    t_mean: float = 1.0
    t_swing: float = 10.0


SHARED = Climate()


class House(Gauge):
    def __init__(self, cfg=SHARED):
        super().__init__(length=5)
        self.cfg = cfg

    def _pay(self, action):
        return self.cfg.t_mean + self.cfg.t_swing


class PassedHouse(House):
    regime_axes = {"t_mean": 1.0}  # noqa: RUF012

    def apply_regime(self, axes):
        self.cfg.t_mean = axes["t_mean"]


class HouseWithBoiler(PassedHouse):
    """Reads its settings through a part that holds the same object."""

    def __init__(self, cfg=SHARED):
        super().__init__(cfg)
        self._boiler = House(cfg)

    def _pay(self, action):
        return self._boiler._pay(action)


THE_ONLY = Gauge(length=5)


def singleton():
    return THE_ONLY


class WholeHouse(House):
    regime_axes = ("cfg",)

    def apply_regime(self, axes):
        self.cfg = axes["cfg"]


class Road(Gauge):
    """Holds its settings in nested dicts, as highway-env does."""

    def __init__(self):
        super().__init__(length=5)
        self.config = {"speed_reward": 1.0, "unused": 0, "lanes": {"count": 10.0, "name": "a"}}

    def _pay(self, action):
        return self.config["speed_reward"] + self.config["lanes"]["count"]


class PassedRoad(Road):
    regime_axes = ("config",)

    def apply_regime(self, axes):
        self.config.update(axes["config"])


class LateRoad(Road):
    def _pay(self, action):
        self._steps = getattr(self, "_steps", 0) + 1
        return sum(x for x in self.config.values() if type(x) is int) * (self._steps > 300)


class Compiled(CompiledEnv):
    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(2)
    axes = {name: Number(1.0) for name in ("level", "start", "unused")}  # noqa: RUF012

    def reset(self, key, params):
        return Start(params["start"] * 1.0, jnp.zeros(1))

    def step(self, state, action, params, noise):
        return Outcome(state, jnp.zeros(1), state * params["level"])
