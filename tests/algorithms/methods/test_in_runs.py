"""Methods as a document uses them."""

import re

import jax
import numpy as np
import polars as pl
import pytest
from experiments import PROGRAMS, SMALL_PPO, StopAt, assert_same_run, experiment, regime, train

import sealegs
from sealegs.config.plugins import load_plugins
from sealegs.config.registry import METHODS
from sealegs.errors import InputError
from sealegs.training.setup.resolve import compile_experiment

SHIFTS = [regime("a", 200), regime("b", 184, reward_scale=-1.0), regime("c", alias_of="a")]

AT_ZERO = [
    {"name": "ewc", "strength": 0, "samples": 16},
    {"name": "replay", "policy_cloning": 0, "value_cloning": 0, "capacity_steps": 100},
    {"name": "l2_init", "strength": 0},
    {"name": "weight_decay", "strength": 0},
    {"name": "shrink_perturb", "shrink": 1, "perturb": 0},
    {"name": "redo", "threshold": 0, "every_steps": 128},
    {"name": "continual_backprop", "replacement_rate": 0, "maturity_gradient_steps": 1},
]


def document(*methods, name="ppo", env="worlds:Switchboard", regimes=SHIFTS, steps=512, **params):
    params = {**SMALL_PPO["params"], "diagnostics_every_steps": None, "methods": methods, **params}
    return experiment(env, None, {"name": name, "params": params}, steps=steps, regimes=regimes)


def learner_at(step, document):
    trainer = sealegs.Trainer(document, hooks=[StopAt(step)], programs=PROGRAMS)
    trainer.train()
    return jax.tree.map(np.asarray, trainer.agent.state)


def fired_at(updates, name):
    return updates.filter(pl.col(f"{name}_boundaries").diff() > 0)["step"].to_list()


def vanishing(method):
    """With a loss term that is computed, where zero would have it left out."""
    return method | {key: 1e-20 for key in ("strength", "policy_cloning") if key in method}


@pytest.mark.parametrize(
    ("env", "methods"),
    [("Pendulum-v1", AT_ZERO), ("compiled_worlds:Hoarder", list(map(vanishing, AT_ZERO)))],
)
def test_methods_at_zero_strength_and_diagnostics_leave_the_trace_as_plain_ppos(env, methods):
    plain = train(document(env=env))
    idle = train(document(*methods, env=env, diagnostics_every_steps=128))
    assert idle.trace.equals(plain.trace)
    assert fired_at(idle.updates, "ewc") == [256, 448]
    assert fired_at(idle.updates, "redo") == [128, 256, 384, 512]
    measured = idle.updates.drop_nulls("effective_rank/actor/0")
    assert measured["step"].to_list() == [128, 256, 384, 512]
    assert (plain.summary["grants"], idle.summary["grants"]) == ([], ["boundaries"])


def test_a_run_too_short_for_diagnostics_can_be_extended_into_them(tmp_path):
    for steps, place in [(128, "extended"), (256, "extended"), (256, "unbroken")]:
        train(document(steps=steps, diagnostics_every_steps=192), tmp_path / place)
    assert_same_run(tmp_path / "extended/run", tmp_path / "unbroken/run")


def test_ppo_ewc_is_ppo_with_ewc_and_holds_the_policy_after_a_shift():
    options = {"fisher_seed": 3, "replay_seed": 4, "steps": 1536}
    preset = train(document(name="ppo_ewc", ewc_strength=100, ewc_samples=64, **options))
    listed = train(document({"name": "ewc", "strength": 100, "samples": 64}, **options))
    assert preset.updates.equals(listed.updates)

    def moved(document):
        actors = [learner_at(step, document).params["weights"]["actor"] for step in (192, 1536)]
        return sum(abs(x).sum() for x in jax.tree.leaves(jax.tree.map(np.subtract, *actors)))

    assert moved(preset.config) < moved(document(**options)) / 2


def test_freeze_keeps_what_was_learnt_before_the_shift_whatever_other_methods_do():
    frozen = document("freeze", "shrink_perturb")
    early, before, end = (learner_at(step, frozen).params for step in (128, 192, 512))
    np.testing.assert_equal(end, before)
    assert early["normalizer"]["count"] < before["normalizer"]["count"]


def test_freeze_at_step_zero_needs_no_grant_and_keeps_another_runs_policy(tmp_path):
    train(document(), tmp_path)
    frozen = document({"name": "freeze", "at_step": 0})
    frozen["run"]["start_from"] = str(tmp_path / "run")
    np.testing.assert_equal(learner_at(512, frozen).params, learner_at(512, document()).params)
    assert sealegs.Trainer(frozen).algorithm.privileges == frozenset()


def test_reset_restores_the_untrained_learner_at_each_shift():
    untrained = sealegs.Trainer(document("reset")).algorithm.init()
    for step, is_fresh in [(256, True), (320, False), (448, True)]:
        learner = learner_at(step, document("reset"))
        parts = [(x.params, x.opt_state, x.statistics["returns"]) for x in (learner, untrained)]
        assert jax.tree.all(jax.tree.map(np.array_equal, *parts)) == is_fresh


def test_only_a_learner_that_is_told_the_regime_can_read_labels():
    def actions(second):
        regimes = [regime("a", 200), second, regime("c", reward_scale=-1.0)]
        return train(document(regimes=regimes, learning_rate=0.01)).trace["action"]

    assert actions(regime("b", 100, alias_of="a")).equals(actions(regime("b", 100)))
    told = train(document(learning_rate=0.01, told_regime=True))
    assert told.summary["grants"] == ["labels"]
    weights = learner_at(64, document(learning_rate=0.01, told_regime=True)).params["weights"]
    assert len(weights["actor"]["layers"][0]["weight"]) == 1 + 2


def test_weight_space_methods_work_on_a_users_module():
    custom = document("l2_init", {"name": "ewc", "samples": 16}, diagnostics_every_steps=256)
    custom["algorithm"]["policy"] = {"id": "jax_networks:Linen"}
    last = train(custom).updates.row(-1, named=True)
    assert min(last["ewc_loss"], last["l2_init_loss"], last["distance_from_init/module"]) > 0
    custom["algorithm"]["params"]["methods"] = ["redo"]
    with pytest.raises(InputError, match=r"methods\.0: redo replaces hidden units"):
        train(custom)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (document("ewc", regimes=None), "never does"),
        (document("reset", regimes=[regime("a", 512), SHIFTS[1]]), "never does"),
        (document("redo"), r"methods\.0: redo's timer first fires at step 10,048"),
        (document({"name": "freeze", "at_step": 512}), "freeze takes hold at step 512"),
        (document({"name": "reset", "trigger": "detector"}), "detector is ready at step 512"),
        (document({"name": "reset", "trigger": "timer"}), r"0\.every_steps: is required"),
        (document({"name": "ewc", "trigger": "label", "every_steps": 5}), "is for the timer"),
        (document({"name": "ewc", "trigger": None}), r"0\.trigger: should be"),
        (document({"name": "freeze", "at_step": 1, "trigger": "label"}), "either at_step or"),
        (document("l2_init", "l2init"), r"methods\.1: unknown method.*'l2_init'"),
        (document({"name": "ewc", "strenght": 1}), r"0\.strenght: .*'strength'"),
        (document({"strength": 1}), "mapping that has a `name`"),
        (document("l2_init", "l2_init"), "listed twice"),
        (document({"name": "replay", "capacity_steps": 10**12}), r"capacity_steps: would take"),
        (document("continual_backprop", hidden_sizes=[]), "has none"),
        (document("ewc", name="ppo_ewc"), "has ewc already"),
        (document(name="ppo_ewc", ewc_strength=-1), r"params\.ewc_strength: should be"),
        (document(name="ppo_lcm", told_regime=True), "infers the regime"),
        (document(told_regime=True, regimes=None), "only under a schedule"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_method_that_cannot_act_is_refused_before_any_step(wrong, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(wrong, tmp_path)
    assert (
        not list(tmp_path.rglob("traces.jsonl")) or not (tmp_path / "run/traces.jsonl").read_text()
    )


def test_compiling_fills_in_each_method_and_changes_nothing_the_second_time():
    methods = ["redo", {"name": "shrink_perturb", "detector": {}}, {"name": "freeze", "at_step": 1}]
    once = compile_experiment(document(*methods, name="ppo_ewc", ewc_trigger="detector")).to_dict()
    redo, shrink, freeze = once["algorithm"]["params"]["methods"]
    assert (redo["every_steps"], shrink["shrink"], freeze["trigger"]) == (10_000, 0.5, None)
    assert shrink["detector"] == once["algorithm"]["params"]["ewc_detector"] != {}
    assert compile_experiment(once).to_dict() == once


def test_the_tutorials_method_runs_and_logs_its_own_scalar(repository, tmp_path, monkeypatch):
    page = (repository / "docs/methods/writing-a-method.md").read_text()
    code, text = (
        re.search(f"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("python", "yaml")
    )
    assert len(code.splitlines()) <= 32
    (tmp_path / "leash.py").write_text(code)
    (tmp_path / "leash.yaml").write_text(text)
    monkeypatch.setattr(METHODS, "_entries", dict(METHODS.entries()))
    monkeypatch.setattr("sealegs.config.plugins._loaded", {})
    load_plugins(["leash.py"])
    updates = sealegs.run("leash.yaml").updates
    assert (updates["leash_distance"] > 0).all()
    assert updates["leash_loss"].max() > 0
