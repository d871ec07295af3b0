"""The reference study's sweeps keep the promises that its page makes."""

import pytest

from sealegs.config import ScheduleConfig, SweepConfig


def test_the_repeated_sequence_is_the_shipped_one_with_shorter_regimes(repository):
    files = ["schedules/six_regimes.yaml", "study/schedules/six_regimes_repeated.yaml"]
    once, repeated = (ScheduleConfig.from_yaml_file(repository / "examples" / x) for x in files)
    shortened = [entry.to_dict() | {"duration_steps": 20_000} for entry in once.regimes]
    assert [entry.to_dict() for entry in repeated.regimes] == shortened


@pytest.mark.parametrize("task", ["outbound", "inbound", "cartpole"])
def test_each_family_takes_a_point_of_one_grid_tuned_on_other_seeds(repository, task):
    files = [
        repository / "examples" / "study" / f"{name}.yaml" for name in (f"{task}_tuning", task)
    ]
    tuning, final = (SweepConfig.from_yaml_file(file).to_dict() for file in files)
    assert tuning["base"] == final["base"]
    assert len(final["seeds"]) == len(set(final["seeds"]) - set(tuning["seeds"])) == 10
    for family, overrides in tuning["families"].items():
        chosen = final["families"][family]
        for path, values in tuning["grid"].items():
            assert chosen["algorithm"]["params"].pop(path.rpartition(".")[2]) in values
        assert chosen == overrides
