"""The example lifetimes: the full ones are sound, and the short ones run."""

import json

import pytest

import sealegs
from sealegs.sweeps.plan import plan_sweep


@pytest.fixture
def examples(repository):
    return repository / "examples" / "lifetimes"


@pytest.mark.parametrize("name", ["minatar", "slippery_ant"])
def test_a_short_version_has_the_families_and_methods_of_the_full_one(examples, name):
    def arms(file):
        variants = plan_sweep(examples / file).variants
        return {
            x.run.algorithm_id: [m["name"] for m in x.algorithm.params["methods"]] for x in variants
        }

    short = arms(f"{name}_short.yaml")
    assert len(short) == 3
    assert short == {key: x for key, x in arms(f"{name}.yaml").items() if key != "restart"}


def test_the_short_minatar_sweep_ends_in_a_matrix_for_two_cycles(examples):
    sealegs.run(examples / "minatar_short.yaml", workers=1, report=False)
    study = sealegs.aggregate("runs/minatar_short")
    assert sorted(study.cycles.select("family", "cycle").rows()) == [
        (family, cycle) for family in ("ewc", "ppo", "replay") for cycle in (1, 2)
    ]
    assert len(study.evaluations) == 3 * 5 * 2
    assert "Forgetting" in study.render("markdown")


def test_the_short_ant_sweep_pairs_its_families_on_each_seeds_frictions(examples, tmp_path):
    sealegs.run(examples / "slippery_ant_short.yaml", workers=1, report=False)
    met = {}
    for file in tmp_path.glob("runs/slippery_ant_short/*/config.json"):
        config = json.loads(file.read_text())
        entries = config["regime"]["params"]["schedule"]["regimes"]
        met.setdefault(tuple(x["friction"] for x in entries), []).append(config["run"]["seed"])
    assert sorted(met.values()) == [[0, 0, 0], [1, 1, 1]]
    study = sealegs.aggregate("runs/slippery_ant_short")
    assert not [x for x in study.cautions if "Mismatched" in x or "Labels only" in x]
    assert (
        study.metrics.filter(metric="lifetime_reward")["paired"].drop_nulls().to_list()
        == [True] * 2
    )
    assert study.scores["lifetime_reward"].n_unique() == 6
