"""An environment that logs in to a plant, and is careless with what it was given."""

import dataclasses
import os
import warnings

import pydantic
from worlds import Gauge

RECEIVED = []
"""The arguments of every `Plant` that this process has built, and the axes that it was given."""


@dataclasses.dataclass(frozen=True, slots=True)
class Login:
    host: str
    password: str


class Refusal(Exception):
    def __init__(self, login):
        self.login = login

    def __str__(self):
        return f"refused {self.login}"


class Plant(Gauge):
    """Fails at `fails_at`, a step or `"build"`, and quotes its arguments."""

    def __init__(self, level=1.0, fails_at=None, expects=None, **login):
        super().__init__(5, level)
        self.login, self._fails_at, self._steps = login, fails_at, 0
        self.endpoint = "none"
        RECEIVED.append(login)
        for name, variable in (expects or {}).items():
            assert login[name] == os.environ[variable]
        self._check("build")

    def step(self, action):
        self._steps += 1
        self._check(self._steps)
        if self.endpoint != "none":
            RECEIVED.append({"endpoint": self.endpoint})
        return super().step(action)

    def _check(self, moment):
        if moment == self._fails_at:
            warnings.warn(f"trying {self.login}", stacklevel=1)
            try:
                raise Refusal(self.login)
            except Refusal as error:
                values = " ".join(map(str, self.login.values()))
                raise ConnectionError(111, f"no login with {values}") from error


class SavingPlant(Plant):
    def state_dict(self):
        return {"login": self.login, "age": self._age, "greeting": f"hello {self.login}".encode()}

    def load_state_dict(self, state):
        self.login, self._age = state["login"], state["age"]
        RECEIVED.append(self.login)


def validated(password):
    return pydantic.TypeAdapter(int).validate_python(password)


def wrapper(env, **login):
    RECEIVED.append(login)
    return env


def rule(observation, **login):
    RECEIVED.append(login)
    return 0
