"""What a method is: a few named ways to take part in a learner's update."""

from typing import TYPE_CHECKING, NamedTuple

from sealegs.algorithms.backend import Block, Diagnostics, Window
from sealegs.algorithms.methods.settings import Triggered
from sealegs.arrays import Array, Tree

if TYPE_CHECKING:
    from sealegs.algorithms.methods.host import Host


class Learnt(NamedTuple):
    """What a method may change."""

    weights: Array
    """Every trained weight, as one vector. `Host.unflatten` gives them their shapes."""
    optimizer: Tree
    """Adam's `count`, and its moments `mu` and `nu`, which are laid out like `weights`."""
    policy: Tree
    """The rest of what acting needs, such as the observations' normaliser."""
    statistics: Tree
    """The rest of what the backend keeps, such as the scale of returns, or a target network."""


class Update(NamedTuple):
    """What a method may know about the update in progress."""

    before: Learnt
    """What collected the window."""
    steps: Window
    """The window, with every array beginning `[rows]`."""
    gradient_steps: Array
    value_scale: tuple[Array, Array] = (0.0, 1.0)
    """A value is the first, plus the second times the critic's output."""
    context: Array | None = None
    in_context: Array | None = None
    """Under `ppo_lcm`: the context whose weights these are, and the rows that they acted in."""
    drawn: Tree = ()
    memory: Tree = ()
    """This window's row of the method's own `draw`, and what it has remembered."""


class Method:
    """Override what you need. It is constructed from its params, and then never changes.

    `attach`, `init`, `blank_memory` and `draw` run on the host. The rest are compiled, run in the
    order in which they stand here, and must not read a seed.
    """

    host: "Host"

    trigger: Triggered | None = None
    """When `on_boundary` runs."""

    def attach(self, host: "Host") -> None:
        """Meet the learner. Raise `SettingError` if the method cannot work on it."""
        self.host = host

    def init(self, learnt: Learnt) -> Tree:
        """The method's own state: arrays, which are saved with the run."""
        return ()

    def start_from(self, state: Tree, learnt: Learnt) -> Tree:
        """The state for a run that begins with another run's policy."""
        return self.init(learnt)

    def blank_memory(self) -> Tree:
        """Arrays too large to copy at each update. Only `remember` changes them. For PPO alone."""
        return ()

    def draw(self, block: Block) -> Tree:
        """Random numbers and schedules: arrays with a row for each of the block's windows."""
        return ()

    def remember(self, update: Update) -> Tree:
        """`update.memory`, with this window written into it."""
        return update.memory

    def loss(self, weights: Array, state: Tree, update: Update, index: Array) -> Array:
        """A term to add to the loss of the update's `index`th gradient step."""
        return 0.0

    def after_step(self, weights: Array, state: Tree, learning_rate: Array) -> Array:
        """Transform the weights after each gradient step."""
        return weights

    def on_boundary(self, learnt: Learnt, state: Tree, update: Update) -> tuple[Learnt, Tree]:
        """React to the trigger, once the window in which it fired has been learnt from."""
        return learnt, state

    def after_update(self, learnt: Learnt, state: Tree, update: Update) -> tuple[Learnt, Tree]:
        """Run once a window, after its gradient steps."""
        return learnt, state

    def measure(self, learnt: Learnt, state: Tree, update: Update) -> Diagnostics:
        """Scalars for `updates.jsonl`, by name."""
        return {}

    @property
    def has_loss(self) -> bool:
        """False at zero strength too, because even adding zero changes how XLA rounds."""
        return type(self).loss is not Method.loss
