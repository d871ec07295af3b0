"""Defaults, merging, the boundary and the two saved files."""

import copy
import json
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
from easydict import EasyDict
from hypothesis import given
from hypothesis import strategies as st
from main_configs import pair

from sealegs.config import (
    REWARD_MODEL_REGISTRY,
    Configurable,
    ExperimentConfig,
    ScheduleConfig,
    SweepConfig,
    compile_config,
    get_instance_cfg,
    read_config,
)
from sealegs.config.schemas.reward import RewardSpec
from sealegs.entry import DequeBuffer, DQNPolicy, PPOPolicy
from sealegs.errors import InputError


class Base(Configurable):
    config: ClassVar = {"rate": 1, "sizes": [1, 2], "learn": {"a": 1, "b": 2}}


class Child(Base):
    config: ClassVar = {"learn": {"b": 3, "c": 4}}


def compiled(cfg, **options):
    return compile_config(cfg, save_cfg=False, **options)


def test_a_class_inherits_its_bases_defaults_and_hands_out_copies():
    defaults = Child.default_config()
    assert defaults == {"rate": 1, "sizes": [1, 2], "learn": {"a": 1, "b": 3, "c": 4}}
    defaults.learn.a = 9
    defaults.sizes.append(3)
    assert Child.default_config() == {**Base.config, "learn": {"a": 1, "b": 3, "c": 4}}
    assert Base.config["sizes"] == [1, 2]


def test_the_three_merge_rules_hold_at_every_depth_and_a_list_is_replaced():
    cfg = get_instance_cfg(Child, {"sizes": [5], "learn": {"a": 0, "mine": 6}}, extra=None)
    learn = {"a": 0, "b": 3, "c": 4, "mine": 6}
    assert cfg == {"rate": 1, "sizes": [5], "learn": learn, "extra": None}


def test_each_kind_of_class_fills_its_own_section():
    class Plain:
        config: ClassVar = {"kind": "plain"}

    REWARD_MODEL_REGISTRY.add("child", Child)
    main = {"policy": {"rate": 2}, "mine": 1}
    cfg = compiled(
        main,
        env=Plain,
        policy=Base,
        buffer=DequeBuffer,
        create_cfg={"reward_model": {"type": "child"}},
    )
    assert (cfg.env.kind, cfg.policy.rate, cfg.mine, cfg.reward_model.learn.c) == ("plain", 2, 1, 4)
    assert cfg.policy.other.replay_buffer.priority_power_factor == 0.6
    assert main == {"policy": {"rate": 2}, "mine": 1}


def test_the_built_in_defaults_are_di_engines():
    dqn, ppo = DQNPolicy.default_config(), PPOPolicy.default_config()
    assert (dqn.discount_factor, dqn.learn.update_per_collect, dqn.collect.n_sample) == (0.97, 3, 8)
    assert dqn.other.eps == {"type": "exp", "start": 0.95, "end": 0.1, "decay": 10_000}
    assert (ppo.learn.epoch_per_collect, ppo.collect.discount_factor) == (10, 0.99)
    assert compiled(pair()).policy.other.replay_buffer.replay_buffer_size == 10_000


@pytest.mark.parametrize(
    "change",
    [
        "cfg.seed = 1",
        "cfg['new'] = 1",
        "del cfg.policy.learn['batch_size']",
        "cfg.policy.other.eps.update(end=0)",
        "cfg.policy.model.encoder_hidden_size_list.append(1)",
        "cfg.mine[0][0].deep = 2",
        "cfg.mine[1].add(2)",
        "cfg.mine[2][0] = 2",
        "copy.deepcopy(cfg).policy.nstep = 2",
    ],
)
def test_nothing_can_be_changed_after_the_boundary(change):
    cfg = compiled(pair(mine=[({"deep": 1},), {1}, np.zeros(2)]))
    with pytest.raises((TypeError, AttributeError, ValueError), match=r"frozen|read-only"):
        exec(change, {"cfg": cfg, "copy": copy})


def test_a_field_means_the_same_flat_or_in_its_section():
    flat = {"learning_rate": 0.5, "eval_freq": 7, "replay_buffer_size": 99, "eps": {"end": 0.0}}
    types = {"policy": {"type": "dqn"}}
    policy = compiled(({"policy": {**flat, "learn": {"nstep": 4}}}, types)).policy
    assert (policy.learn.learning_rate, policy.nstep) == (0.5, 4)
    assert (policy.eval.evaluator.eval_freq, policy.other.replay_buffer.replay_buffer_size) == (
        7,
        99,
    )
    assert (policy.other.eps.end, policy.other.eps.start) == (0, 0.95)
    with pytest.raises(
        InputError, match=r"policy\.batch_size: is 4, but policy\.learn\.batch_size"
    ):
        compiled(pair(policy={"batch_size": 4}))


def test_python_yaml_and_json_files_compile_alike():
    main, create = pair()
    both = json.dumps({"main_config": main, "create_config": create})
    Path("a.json").write_text(both)
    Path("a.yaml").write_text(f"main_config: {main}\ncreate_config: {create}")
    Path("a.py").write_text(
        f"from easydict import EasyDict\nmain_config = EasyDict({main})\ncreate_config = {create}\n"
        "if __name__ == '__main__':\n    raise SystemExit"
    )
    for file in ("a.json", "a.yaml", "a.py"):
        assert compiled(file) == compiled((EasyDict(main), create))
        assert read_config(file) == (main, create)


@pytest.mark.parametrize(
    ("model", "document"),
    [
        (ExperimentConfig, {"env": {"id": "CartPole-v1"}, "algorithm": {"name": "dqn"}}),
        (ScheduleConfig, {"regimes": [{"regime_id": "a", "gravity": 1.0}]}),
        (RewardSpec, {"name": "mine", "components": [{"type": "env_reward", "weight": 2.0}]}),
        (SweepConfig, {"base": {"env": {"id": "CartPole-v1"}}, "seeds": [1], "output_dir": "x"}),
    ],
)
def test_each_native_document_can_be_a_python_file(model, document):
    Path("document.py").write_text(f"main_config = {document}")
    assert model.from_yaml_file("document.py") == model.from_dict(document)


def test_a_users_import_names_are_imported_and_di_engines_are_not():
    Path("sweeter.py").write_text(
        "from sealegs.config import ENV_REGISTRY\n"
        "@ENV_REGISTRY.register('sweeter')\nclass Sweeter:\n    config = {'sugar': 2}"
    )
    script = (
        "import sys, sealegs.config as c\n"
        "env = {'type': 'sweeter', 'import_names': ['dizoo.none', 'sweeter']}\n"
        "print(c.compile_config(({}, {'env': env, 'policy': {'type': 'ppo'}})).env.sugar)\n"
        "print('jax' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [
        "2",
        "False",
    ]
    with pytest.raises(InputError, match=r"env\.import_names: .*absent"):
        compiled(pair(create={"env": {"import_names": ["absent"]}}))


def test_a_taken_name_gets_a_suffix_even_within_one_second():
    names = [compile_config(pair()).exp_name for _ in range(3)]
    assert names[0] == "exp"
    assert len(set(names)) == 3
    assert all(Path(name, "formatted_total_config.py").is_file() for name in names)
    assert compile_config(pair(), renew_dir=False).exp_name == "exp"


TRICKY = st.sampled_from(["10e2", "no", "'''", '"""\n', "\\", "{x}", "\ud800", 1e-3, -0.0])
KEYS = st.one_of(st.text(), st.integers(), st.none(), st.tuples(st.integers(), st.text()), TRICKY)
LEAVES = st.one_of(
    KEYS,
    st.booleans(),
    st.floats(),
    st.binary(),
    st.frozensets(st.integers(), max_size=1),
    st.just(Path("a/b")),
    st.lists(st.floats(width=32)).map(lambda x: np.array([x], np.float32)),
)
VALUES = st.recursive(
    LEAVES, lambda x: st.lists(x) | st.lists(x).map(tuple) | st.dictionaries(KEYS, x), max_leaves=8
)


def spelt(value):
    """Equal only for equal types too, and equal for NaN."""
    if isinstance(value, dict):
        return {repr(key): spelt(item) for key, item in value.items()}
    return repr(value)


@given(VALUES, VALUES, st.sampled_from(["dqn", "ppo"]), st.integers(0, 2**40))
def test_any_configuration_comes_back_from_both_saved_files(top, deep, policy_type, seed):
    with tempfile.TemporaryDirectory() as folder:
        changes = {"exp_name": folder, "mine": top, "policy": {"learn": {"mine": deep}}}
        cfg = compile_config(pair("pendulum", policy_type, **changes), seed=seed, renew_dir=False)
        total, formatted = (
            Path(folder, "total_config.py"),
            Path(folder, "formatted_total_config.py"),
        )
        assert spelt(runpy.run_path(str(total))["exp_config"]) == spelt(cfg)
        assert spelt(compiled(total)) == spelt(compiled(formatted)) == spelt(cfg)
        assert (spelt(cfg.mine), cfg.seed) == (spelt(top), seed)


def test_a_live_object_is_marked_and_its_file_asks_for_it_back():
    compile_config(pair(env={"callback": lambda: None}))
    with pytest.raises(InputError, match=r"env\.callback: this was a live object .*lambda"):
        compiled("exp/formatted_total_config.py")
