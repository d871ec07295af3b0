"""Bringing environments back by doing to them again what a journal says was done."""

from collections.abc import Callable, Sequence

import numpy as np

from sealegs.envs.restoring.journal import Journal, Mix, fingerprint
from sealegs.envs.restoring.methods import EnvironmentLost
from sealegs.envs.vector.env_list import EnvList
from sealegs.envs.vector.output import EnvOutput

_CHUNK_TIMESTEPS = 256


def replay(
    journal: Journal, envs: EnvList, seeds: Sequence[int], apply: Callable[[int, Mix], None]
) -> None:
    """Stops at the first step that differs from the record: the env may be a real system.

    Each env starts from its anchor or, where the journal has none, from where it stands.
    """
    steps, shifts, indices = journal.steps(), iter(journal.shifts()), range(len(seeds))
    starts = [journal.anchors[index].timestep if journal.anchors else -1 for index in indices]
    shift, spec = next(shifts, None), envs.spec

    def reset_at_anchor(index: int) -> None:
        _, mix, generator = journal.anchors[index]
        apply(index, mix)
        if generator is not None:
            envs.bindings[index].env.unwrapped.np_random.bit_generator.state = generator
        envs.reset(index, seeds[index] if generator is None else None)

    for first in range(0, len(steps), _CHUNK_TIMESTEPS):
        chunk = np.array(steps[first : first + _CHUNK_TIMESTEPS])
        output = EnvOutput.zeros(
            chunk.shape, spec.observations.size, spec.mask_size, len(spec.signals)
        )
        commands, resets = chunk["command"], chunk["reset"].tolist()
        if not first and not journal.anchors:  # the snapshot may have followed the reset
            resets[0] = [index in envs.waiting for index in indices]
        for row, checks in enumerate(chunk["check"].tolist()):
            timestep = journal.first_timestep + first + row
            while shift is not None and shift["timestep"] <= timestep:
                when, index, *mix = shift.tolist()
                if when > starts[index]:
                    apply(index, tuple(mix))
                shift = next(shifts, None)
            for index in indices:
                if timestep == starts[index]:
                    reset_at_anchor(index)
                elif timestep > starts[index] and resets[row][index]:
                    envs.reset(index)
            later = {index for index in indices if timestep < starts[index]}
            envs.step(commands[row], output, row, skip=later)
            for index in indices:
                found = fingerprint(output, (slice(row, row + 1), index))[0]
                if index not in later and found != checks[index]:
                    raise EnvironmentLost(
                        "replayed, it departs from the record at step "
                        f"{timestep * len(seeds) + index}. Draw its random numbers from "
                        "self.np_random, or give it a state_dict that holds all its state"
                    )
    for index in indices:  # saved between a reset and the next step
        if starts[index] == journal.first_timestep + len(steps):
            reset_at_anchor(index)
