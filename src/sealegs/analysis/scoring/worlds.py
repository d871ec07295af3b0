"""Which runs met the same world, and so can be measured against one another."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import takewhile
from typing import TypeVar

from sealegs.analysis.scoring.digest import Digest, SegmentDigest

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

_STEP_TOLERANCE = 0.01

WorldKey = tuple[str | None, int, int | None]
"""A task, the number of one of its worlds, and the seed if each drew a schedule of its own."""


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """`items` by `key`, in the order in which the keys first appear."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def worlds(digests: Sequence[Digest]) -> dict[WorldKey, list[Digest]]:
    """The runs of each world."""
    found: dict[WorldKey, list[Digest]] = {}
    for world, runs in grouped(digests, lambda each: (each.run.task, each.run.world)).items():
        families = grouped(runs, lambda digest: digest.run.family).values()
        by_seed = grouped(runs, lambda digest: digest.run.seed)
        varies = not all(map(share_a_schedule, families))
        if varies and None not in by_seed and all(map(share_a_schedule, by_seed.values())):
            found |= {(*world, seed): group for seed, group in by_seed.items()}
        else:
            found[*world, None] = runs
    return found


def share_a_schedule(digests: Sequence[Digest]) -> bool:
    """Whether the runs followed one schedule, as far as each of them got."""
    longest = max(digests, key=lambda digest: digest.end_step)
    return all(_same_schedule(digest, longest) for digest in digests)


def equally_long(digests: Sequence[Digest]) -> bool:
    """Whether the runs end together. Another tool may stop each at the end of an episode."""
    ends = [digest.end_step for digest in digests]
    return max(ends) - min(ends) <= _STEP_TOLERANCE * max(ends)


def comparable(digests: Sequence[Digest]) -> bool:
    """Whether figures over the whole of these runs, all of one world, cover the same steps.

    Another tool's run has no settings to go by, so the regimes in its trace must agree.
    """
    if not equally_long(digests):
        return False
    if all(digest.run.setting("env") for digest in digests):
        return True
    first, slack = digests[0].segments, _STEP_TOLERANCE * digests[0].end_step
    return all(
        ours.segment.label == theirs.segment.label
        and abs(ours.step - theirs.step) <= slack
        and abs(ours.steps - theirs.steps) <= 2 * slack
        for digest in digests
        for ours, theirs in zip(first, digest.segments, strict=False)
    )


def incomparable_families(digests: Sequence[Digest], baseline: str | None) -> set[str]:
    """The families that are not `comparable` with the baseline in some world that both met."""
    found = set()
    for world in worlds(digests).values():
        families = grouped(world, lambda digest: digest.run.family)
        if theirs := families.get(baseline or ""):
            found |= {name for name, own in families.items() if not comparable(own + theirs)}
    return found


def shared_segments(digests: Sequence[Digest]) -> list[SegmentDigest]:
    """The longest run's segments, if every run shifted on the same steps. Otherwise none."""
    parts = max(digests, key=lambda digest: digest.end_step).segments
    pairs = (pair for digest in digests for pair in zip(digest.segments, parts, strict=False))
    return parts if all(own.step == part.step for own, part in pairs) else []


def _same_schedule(digest: Digest, longer: Digest) -> bool:
    own, other = digest.run.schedule, longer.run.schedule
    if own is not None and other is not None:
        # The schedule says more than the trace: two can give one label different axes, and one
        # can shift at different steps if it waits for episodes to end.
        return bool(own == other)
    reached = takewhile(lambda part: part.step < digest.end_step, longer.segments)
    return [(part.step, part.segment.label) for part in digest.segments] == [
        (part.step, part.segment.label) for part in reached
    ]
