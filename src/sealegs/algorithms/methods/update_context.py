"""One update in compiled code: its gradient steps, and the methods' hooks around them."""

import functools
import operator
from collections.abc import Callable, Collection, Iterable
from typing import Any

import jax
import jax.numpy as jnp

from sealegs.algorithms.base import Control, Metrics, TrainState
from sealegs.algorithms.methods.method import Method, Update
from sealegs.algorithms.methods.method_list import MethodList
from sealegs.algorithms.parameters import Params
from sealegs.arrays import Array, Tree
from sealegs.buffers.rollout import Rollout
from sealegs.errors import SettingError
from sealegs.trees.operations import select

Loss = Callable[[Tree], tuple[Array, Metrics]]
"""From the network's weights to a scalar loss, and any metrics to go with it."""


class UpdateContext:
    """What `GradientAlgorithm.learn` is given. Making one lets the methods see the window."""

    def __init__(
        self,
        methods: MethodList,
        state: TrainState,
        before: Params,
        rollout: Rollout,
        draws: Tree,
        method_draws: Tree,
        *,
        rate_scale: Array | float,
        gradient_steps: Array | int,
        value_scale: tuple[Array | float, Array | float],
    ) -> None:
        self.draws = draws
        """This window's row of the algorithm's `draw_for_learning`."""
        self._host, self._methods, self._states = methods.host, methods.by_name, state.methods
        self._before, self._rate_scale, self._gradient_steps = before, rate_scale, gradient_steps
        self._triggers: dict[str, Tree] = {}
        self._updates: dict[str, Update] = {}
        # A detector models the environment, of which a memory's carry is no part.
        seen = rollout._replace(
            observation=self._host.policy.split(rollout.observation)[1],
            next_observation=self._host.policy.split(rollout.next_observation)[1],
        )
        shared = Update(before, rollout.rows(), gradient_steps, value_scale)
        for name, method in self._methods.items():
            update = shared._replace(drawn=method_draws[0][name], memory=state.memory[name])
            if trigger := methods.triggers.get(name):
                was = state.control.triggers[name]
                now, fired = trigger.step(was["state"], seen, method_draws[1][name])
                self._triggers[name] = {"state": now, "boundaries": was["boundaries"] + fired}
                update = update._replace(at_boundary=fired, boundaries=was["boundaries"] + fired)
            self._updates[name] = update._replace(memory=method.remember(update))
        self.gradient_states = {
            name: state.methods[name]
            for name, method in self._methods.items()
            if method.defines("transform_gradients")
        }

    def gradient_step(
        self,
        params: Params,
        loss: Loss,
        index: Array | int = 0,
        groups: Collection[str] | None = None,
    ) -> tuple[Params, dict[str, Array]]:
        """Take one optimiser step on `loss` plus the methods' terms.

        Args:
            params: As the last step left them.
            loss: A function of the network's weights.
            index: Which of the update's gradient steps this is.
            groups: The parameter groups to train. By default, all.

        Returns:
            The new parameters, and the loss's metrics with each method's `NAME_loss` added.
        """
        host, states = self._host, {**self._states, **params.gradient_states}
        trained = None if groups is None else host.groups.mask(groups)
        names: list[str] = []
        step = jnp.asarray(index)

        def total(weights: Array) -> tuple[Any, list[Any]]:
            weights = _trainable(weights, trained)
            value, own = loss(host.unflatten(weights))
            terms = {
                f"{name}_loss": method.loss(
                    _trainable(weights, _mask(method)), states[name], self._updates[name], step
                )
                for name, method in self._methods.items()
                if method.has_loss
            }
            names[:] = [*own, *terms]  # JAX would sort the keys of a dict
            return sum(terms.values(), value), [*own.values(), *terms.values()]

        (value, metrics), gradients = jax.value_and_grad(total, has_aux=True)(params.weights)
        for name in self.gradient_states:
            method = self._methods[name]
            result = method.transform_gradients(
                gradients, params.weights, states[name], self._updates[name]
            )
            if not isinstance(result, tuple):
                raise SettingError((), f"{name}'s transform_gradients must return gradients, state")
            changed, states[name] = result
            gradients = _within(trained, _within(_mask(method), changed, gradients), gradients)
        weights, optimizer = host.optimizer.step(
            params.weights,
            gradients,
            params.optimizer,
            self._rate_scale,
            groups,
            value=value,
            value_fn=lambda weights: total(weights)[0],
        )
        rate = host.settings.learning_rate * self._rate_scale
        for name, method in self._methods.items():
            changed = method.after_step(weights, states[name], rate)
            weights = _within(trained, _within(_mask(method), changed, weights), weights)
        stepped = params._replace(
            weights=weights,
            optimizer=optimizer,
            gradient_states={name: states[name] for name in self.gradient_states},
        )
        return stepped, dict(zip(names, metrics, strict=True))

    def after_steps(self, params: Params, metrics: Metrics) -> tuple[Params, Metrics]:
        """Run the hooks that follow the gradient steps, and add what the methods measure."""
        buffer, self._states = params.buffer, {**self._states, **params.gradient_states}
        params = params._replace(buffer=(), gradient_states=())
        for name, method in self._methods.items():
            params, self._states[name] = self._after_update(
                method, params, self._states[name], name
            )
        metrics = self._measured(self._unless_frozen(params), self._states, dict(metrics))
        return params._replace(buffer=buffer), metrics

    def finish(self, params: Params) -> TrainState:
        buffer, params = params.buffer, self._unless_frozen(params._replace(buffer=()))
        frozen = jnp.asarray(self._any("freezes"))
        return TrainState(
            {**params.policy, "weights": self._host.unflatten(params.weights)},
            params.optimizer,
            params.statistics,
            self._states,
            Control(self._triggers, frozen, self._any("restarts") & ~frozen),
            buffer,
            {name: update.memory for name, update in self._updates.items()},
        )

    def _unless_frozen(self, params: Params) -> Params:
        frozen = self._any("freezes")
        return params if frozen is False else select(jnp.asarray(frozen), self._before, params)

    def _after_update(
        self, method: Method, params: Params, state: Tree, name: str
    ) -> tuple[Params, Tree]:
        update, changed = self._updates[name], params
        if name in self._triggers and method.defines("on_boundary"):
            react = functools.partial(method.on_boundary, update=update)
            changed, state = jax.lax.cond(update.at_boundary, react, lambda *x: x, params, state)
        changed, state = method.after_update(changed, state, update)
        # A replaced unit's outgoing weights may lie in the next group.
        mask = None if method.replaces_units else _mask(method)
        return changed._replace(weights=_within(mask, changed.weights, params.weights)), state

    def _any(self, hook: str) -> Array | bool:
        answers: Iterable[Array] = (
            jnp.asarray(getattr(method, hook)(self._updates[name]))
            for name, method in self._methods.items()
            if method.defines(hook)
        )
        return functools.reduce(operator.or_, answers, False)

    def _measured(self, params: Params, states: Tree, metrics: dict[str, Array]) -> Metrics:
        for name, method in self._methods.items():
            own = dict(method.measure(params, states[name], self._updates[name]))
            if name in self._triggers:
                own[f"{name}_boundaries"] = self._triggers[name]["boundaries"]
            for key, value in own.items():
                if key in metrics or key == "step" or jnp.size(value) != 1:
                    raise SettingError((), f"{name} measures {key!r}, which must be a new scalar")
                # A window with no gradient step, as in a warm-up, has no row in `updates.jsonl`.
                is_certain = isinstance(self._gradient_steps, int)
                metrics[key] = (
                    value if is_certain else jnp.where(self._gradient_steps, value, jnp.nan)
                )
        return metrics


def _mask(method: Method) -> Array | None:
    return method.host.mask if method.groups else None


def _within(mask: Array | None, changed: Array, unchanged: Array) -> Array:
    return changed if mask is None else select(mask, changed, unchanged)


def _trainable(weights: Array, mask: Array | None) -> Array:
    return weights if mask is None else jnp.where(mask, weights, jax.lax.stop_gradient(weights))
