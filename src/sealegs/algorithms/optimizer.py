"""Optax optimisers, one for each parameter group or one for them all."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from sealegs.algorithms.parameters import ParameterGroups
from sealegs.algorithms.settings import GradientSettings
from sealegs.arrays import Array, Tree
from sealegs.config.factories import check_arguments, constructing, named_parameters, resolve
from sealegs.config.parsing.source import within
from sealegs.config.schemas.environment import FactoryConfig
from sealegs.config.values.frozen import thaw
from sealegs.errors import SettingError, suggest
from sealegs.trees.layout import TreeLayout
from sealegs.trees.operations import select

_ELEMENTWISE = frozenset(
    {"adabelief", "adadelta", "adagrad", "adam", "adamax", "adamaxw", "adamw", "adan", "amsgrad"}
    | {"lion", "nadam", "nadamw", "radam", "rmsprop", "rprop", "sgd", "sign_sgd", "yogi"}
)
"""These treat each weight by itself, so they can run on one vector, which is faster."""
_ALL = "all"


class Optimizer:
    """Clips a gradient by its global norm, and steps each group with that group's optimiser.

    Args:
        separate: Give each group a state of its own, so that `step` can move just some of them.
        per_weight: Give each weight a state of its own, step count included, for `restart`.
    """

    def __init__(
        self,
        settings: GradientSettings,
        groups: ParameterGroups,
        *,
        separate: bool = False,
        per_weight: bool = False,
    ) -> None:
        self._max_norm, configs = settings.max_grad_norm, settings.optimizers()
        self._parts: dict[str, _GroupOptimizer] = {}
        is_joint = len(configs) == 1 and not separate
        with within("optimizer"):
            for name in configs.keys() - {"default"}:
                groups.check(name)
            for name, span in ({_ALL: slice(None)} if is_joint else groups.slices).items():
                config = configs.get(name, configs["default"])
                example = groups.example if is_joint else groups.example[name]
                self._parts[name] = _GroupOptimizer(config, settings, example, span, per_weight)

    def init(self, weights: Array) -> Tree:
        states = {name: part.init(weights[part.span]) for name, part in self._parts.items()}
        return states.get(_ALL, states)

    def step(
        self,
        weights: Array,
        gradients: Array,
        state: Tree,
        rate_scale: Array | float,
        groups: Collection[str] | None = None,
        **extra: Any,
    ) -> tuple[Array, Tree]:
        """The weights and the state after one step, at `rate_scale` times the learning rate.

        `extra` holds the `value` and `value_fn` that a line search or a Polyak step asks for.
        """
        if groups is not None and _ALL in self._parts:
            raise ValueError("to step only some groups, set separate_optimizers = True")
        if self._max_norm is not None:
            gradients *= jnp.minimum(1, self._max_norm / (jnp.sqrt(gradients @ gradients) + 1e-6))
        if _ALL in self._parts:
            return self._parts[_ALL].step(weights, gradients, state, rate_scale, extra)
        extra.pop("value_fn", None)
        pieces, state = [], dict(state)
        for name, part in self._parts.items():
            own = weights[part.span]
            if groups is None or name in groups:
                own, state[name] = part.step(
                    own, gradients[part.span], state[name], rate_scale, extra
                )
            pieces.append(own)
        return jnp.concatenate(pieces), state

    def restart(self, state: Tree, weights: Array, where: Array) -> Tree:
        """The state with the flagged weights' own as a new optimiser's. It needs `per_weight`."""
        states = {_ALL: state} if _ALL in self._parts else state
        states = {
            name: select(where[part.span], part.init(weights[part.span]), states[name])
            for name, part in self._parts.items()
        }
        return states.get(_ALL, states)


class _GroupOptimizer:
    def __init__(
        self,
        config: FactoryConfig,
        settings: GradientSettings,
        example: Tree,
        span: slice,
        per_weight: bool,
    ) -> None:
        self.span, self._per_weight = span, per_weight
        self._kwargs: dict[str, Any] = thaw(config.kwargs)
        self._is_default = config.id == "adam" and not self._kwargs
        if config.id == "adam":
            first, second = settings.adam_betas
            self._kwargs = {"b1": first, "b2": second, "eps": settings.adam_epsilon} | self._kwargs
        self._factory = _adam if self._is_default else _factory(config.id)
        if "learning_rate" in named_parameters(self._factory):
            self._kwargs.setdefault("learning_rate", settings.learning_rate)
        if isinstance(rate := self._kwargs.get("learning_rate"), Mapping):
            with within("kwargs", "learning_rate"):
                self._kwargs["learning_rate"] = _schedule(FactoryConfig.parse(rate))
        check_arguments(self._factory, self._kwargs)
        self._layout = None if config.id in _ELEMENTWISE else TreeLayout(example)
        if per_weight and self._layout is not None:
            raise SettingError(
                (),
                f"a method replaces single units, and {config.id} is not known to treat each "
                "weight by itself, so it cannot restart for those alone. "
                "Use adam, adamw or rmsprop",
            )
        with constructing(config.id):
            made = self._factory(**self._kwargs)
        if not isinstance(made, optax.GradientTransformation):
            kind = type(made).__name__
            raise SettingError((), f"{config.id} returned a {kind}, not an Optax transformation")

    def init(self, weights: Array) -> Tree:
        if self._is_default:  # unlike Optax's own `init`, this compiles nothing
            count = np.zeros(weights.shape if self._per_weight else (), np.int32)
            return optax.ScaleByAdamState(count, *np.zeros((2, len(weights)), np.float32))
        init = self._transformation(1.0).init
        return (jax.vmap(init) if self._per_weight else init)(self._shaped(jnp.asarray(weights)))

    def step(
        self,
        weights: Array,
        gradients: Array,
        state: Tree,
        rate_scale: Array | float,
        extra: Mapping[str, Any],
    ) -> tuple[Array, Tree]:
        update = self._transformation(rate_scale).update
        if self._layout is None:
            update = jax.vmap(update) if self._per_weight and not self._is_default else update
            updates, state = update(gradients, state, weights)
            return weights + updates, state
        layout, shaped = self._layout, self._shaped(gradients)
        if value_fn := extra.get("value_fn"):
            extra = {**extra, "value_fn": lambda tree: value_fn(layout.flatten(jnp, tree)[0])}
        updates, state = update(shaped, state, self._shaped(weights), grad=shaped, **extra)
        return weights + layout.flatten(jnp, updates)[0], state

    def _shaped(self, vector: Array) -> Tree:
        return vector if self._layout is None else self._layout.unflatten([vector])

    def _transformation(self, rate_scale: Array | float) -> optax.GradientTransformationExtraArgs:
        kwargs = dict(self._kwargs)
        if isinstance(rate := kwargs.get("learning_rate"), int | float):
            kwargs["learning_rate"] = rate * rate_scale
        elif callable(rate):
            kwargs["learning_rate"] = lambda count: rate(count) * rate_scale
        return optax.with_extra_args_support(self._factory(**kwargs))


def _adam(learning_rate: Array, b1: float, b2: float, eps: float) -> optax.GradientTransformation:
    """`optax.adam`, with the two moments and their count as its whole state.

    With a count for each weight, those that were never restarted still take the very same steps.
    """
    adam = optax.scale_by_adam(b1, b2, eps)

    def update(gradients: Array, state: Tree, _: Any = None) -> tuple[Array, Tree]:
        direction, new = adam.update(gradients, state._replace(count=state.count.max()))
        if state.count.ndim:
            count = optax.safe_increment(state.count)
            mu, nu = (x / -jnp.expm1(count * jnp.log(b)) for x, b in ((new.mu, b1), (new.nu, b2)))
            direction = jnp.where(count == new.count, direction, mu / (jnp.sqrt(nu) + eps))
            new = new._replace(count=count)
        return -learning_rate * direction, new

    return optax.GradientTransformation(adam.init, update)


def _schedule(config: FactoryConfig) -> Any:
    """One of Optax's schedules, which is a function of the gradient steps taken."""
    known = [name for name in vars(optax.schedules) if name.endswith(("_schedule", "_decay"))]
    if config.id not in (known := [name for name in known if not name.startswith("_")]):
        raise SettingError(("id",), f"Optax has no such schedule. {suggest(config.id, known)}")
    with within("kwargs"):
        check_arguments(factory := getattr(optax.schedules, config.id), config.kwargs)
    with constructing(config.id):
        return factory(**thaw(config.kwargs))


def _factory(name: str) -> Callable[..., Any]:
    if ":" in name:
        factory: Callable[..., Any] = resolve(name)
        return factory
    known = {
        key: value
        for module in (optax.contrib, optax)
        for key, value in vars(module).items()
        if "GradientTransformation" in str(getattr(value, "__annotations__", {}).get("return"))
        and any(word.endswith("learning_rate") for word in named_parameters(value))
        and not key.startswith("scale_by")
    }
    if name not in known:
        hint = f"{suggest(name, known)} One of your own is named as package.module:factory."
        raise SettingError((), f"Optax has no optimiser {name!r}. {hint}")
    return known[name]  # type: ignore[no-any-return]
