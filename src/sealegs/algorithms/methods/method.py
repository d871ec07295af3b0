"""What a method is: named hooks into an algorithm's update."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from sealegs.algorithms.base import Metrics
from sealegs.algorithms.methods.settings import Triggered
from sealegs.algorithms.task import Block
from sealegs.arrays import Array, Tree
from sealegs.buffers.rollout import Rollout

if TYPE_CHECKING:
    from sealegs.algorithms.methods.context import MethodContext
    from sealegs.algorithms.parameters import Params


class Update(NamedTuple):
    """What a method may know about the update in progress."""

    before: Params
    """The parameters that collected the window."""
    steps: Rollout
    """The window, with every array beginning `[rows]`."""
    gradient_steps: Array | int
    value_scale: tuple[Array | float, Array | float] = (0.0, 1.0)
    """A value is the first of these, plus the second times the critic's output."""
    drawn: Tree = ()
    memory: Tree = ()
    """This window's row of the method's own `draw`, and what it has remembered."""
    at_boundary: Array | bool = False
    boundaries: Array | int = 0
    """Whether the method's trigger fired in this window, and how often it has so far."""


class Method:
    """Override what you need. It is constructed from its params, and then never changes.

    `attach`, `init`, `start_from`, `blank_memory` and `draw` run on the host. The other hooks are
    compiled, run in the order in which they stand here, and must not read a seed.
    """

    host: MethodContext
    trigger: Triggered | None = None
    """When `on_boundary` runs."""
    groups: Sequence[str] | None = None
    """The parameter groups that it acts on, unless the document names others. None means all."""
    needs_stochastic_policy = False
    replaces_units = False
    """Whether it redraws single hidden units, whose optimiser must then start afresh too."""
    keeps_weights = False
    """Whether its restarts keep the networks, the normaliser and the methods' states."""

    def attach(self, host: MethodContext) -> None:
        """Meet the algorithm. Raise `SettingError` if the method cannot work on it."""
        self.host = host

    def init(self, params: Params) -> Tree:
        """The method's own state: arrays, which are saved with the run."""
        return ()

    def start_from(self, state: Tree, params: Params) -> Tree:
        """The state for a run that begins with another run's policy."""
        return self.init(params)

    def blank_memory(self) -> Tree:
        """Arrays too large to copy at each update. Only `remember` changes them."""
        return ()

    def draw(self, block: Block) -> Tree:
        """Random numbers and schedules: arrays with a row for each of the block's windows."""
        return ()

    def remember(self, update: Update) -> Tree:
        """`update.memory`, with this window written into it."""
        return update.memory

    def loss(self, weights: Array, state: Tree, update: Update, index: Array) -> Array | float:
        """A term to add to the loss of the update's `index`th gradient step."""
        return 0.0

    def transform_gradients(
        self, gradients: Array, weights: Array, state: Tree, update: Update
    ) -> tuple[Array, Tree]:
        """Change each step's gradient, before it is clipped, and the method's state with it."""
        return gradients, state

    def after_step(self, weights: Array, state: Tree, learning_rate: Array | float) -> Array:
        """Transform the weights after each gradient step."""
        return weights

    def on_boundary(self, params: Params, state: Tree, update: Update) -> tuple[Params, Tree]:
        """React to the trigger, once the window in which it fired has been learnt from."""
        return params, state

    def after_update(self, params: Params, state: Tree, update: Update) -> tuple[Params, Tree]:
        """Run once a window, after its gradient steps."""
        return params, state

    def freezes(self, update: Update) -> Array | bool:
        """Whether to drop all that this update and the other methods did to the learner."""
        return False

    def restarts(self, update: Update) -> Array | bool:
        """Whether the learner is to start again after this update, as if it were new."""
        return False

    def measure(self, params: Params, state: Tree, update: Update) -> Metrics:
        """Scalars for `updates.jsonl`, by name."""
        return {}

    @property
    def has_loss(self) -> bool:
        """False at zero strength too, because even adding zero changes how XLA rounds."""
        return self.defines("loss")

    def defines(self, hook: str) -> bool:
        return getattr(type(self), hook) is not getattr(Method, hook)
