"""A worker's part in training several cells as one vmapped program."""

from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

from sealegs.errors import InputError
from sealegs.rollouts.lanes import Lane, LaneGroup
from sealegs.sweeps.jobs import Check, Outcome, Train
from sealegs.training.programs import program_key
from sealegs.training.setup.env_setup import EnvSetup
from sealegs.training.trainer import Trainer


def is_vmappable(job: Check, trainer: Trainer) -> bool:
    """Whether the variant's environment is compiled, and its program the same for every seed."""
    if not trainer.is_compiled or job.sibling is None or job.sibling.index == job.cell.index:
        return trainer.is_compiled
    with suppress(InputError), closing(EnvSetup(job.sibling.experiment())) as other:
        return program_key(other) == program_key(trainer.setup)
    return False


def train_together(job: Train, train: Callable[[Train, Lane], Outcome]) -> Outcome:
    """`train` each of the job's cells in its lane. One that fails leaves the others to go on."""
    outcomes: dict[int, Outcome] = {}

    def run(member: Train, lane: Lane) -> None:
        outcomes[member.cell.index] = train(member, lane)

    assert job.lane is not None
    LaneGroup(job.lane[1]).run({x.lane[0]: partial(run, x) for x in job.members if x.lane})
    stopped = [outcome.by_hook for outcome in outcomes.values() if outcome.status == "stopped"]
    return Outcome("stopped" if stopped else "finished", by_hook=all(stopped), by_cell=outcomes)
