"""The reference study's sweeps keep the promises that its page makes."""

import pytest

from sealegs.config import ScheduleConfig
from sealegs.sweeps.plan import plan_sweep


def test_the_repeated_sequence_is_the_shipped_one_with_shorter_regimes(repository):
    files = ["schedules/six_regimes.yaml", "study/schedules/six_regimes_repeated.yaml"]
    once, repeated = (ScheduleConfig.from_yaml_file(repository / "examples" / x) for x in files)
    shortened = [entry.to_dict() | {"duration_steps": 20_000} for entry in once.regimes]
    assert [entry.to_dict() for entry in repeated.regimes] == shortened


@pytest.mark.parametrize("task", ["outbound", "inbound", "cartpole"])
def test_every_learning_family_gets_the_same_search_on_part_of_the_lifetime(repository, task):
    plan = plan_sweep(repository / "examples" / "study" / f"{task}.yaml", ["seeds=[0]"])
    search = plan.sweep.search
    learners = {x.run.algorithm_id for x in plan.variants if x.algorithm.name.startswith("ppo")}
    assert set(search.ranges) == learners
    assert all(ranges == search.ranges["ppo"] for ranges in search.ranges.values())
    assert 2 * search.steps == plan.cells[0].total_steps
