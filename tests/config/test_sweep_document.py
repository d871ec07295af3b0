import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealegs.config.schemas.sweep import MAX_CELLS, SweepConfig
from sealegs.errors import InputError

BASE = {
    "env": {"id": "CartPole-v1", "kwargs": {"a": 1}},
    "algorithm": {"name": "ppo", "params": {"epochs": 3, "gamma": 0.9}},
    "rollout": {"window_steps": 32},
}
TEXT = """\
base:
  env: {id: CartPole-v1}
  algorithm:
    name: ppo
    params:
      seed: ${seed}
      learning_rate: 3e-4
"""


def expand(**fields):
    return SweepConfig.from_dict({"base": BASE, **fields}).expand()


def expand_text(text):
    Path("sweep.yaml").write_bytes(text.encode())
    return SweepConfig.from_yaml_file("sweep.yaml").expand()


def names(cells):
    return [cell.run.name for cell in cells]


def test_a_base_alone_is_one_cell_named_after_its_algorithm():
    (cell,) = expand()
    run = cell.run
    assert (run.name, run.algorithm_id, run.seed) == ("ppo-seed0", "ppo", 0)
    assert (run.task, run.output_dir) == (None, None)


@given(
    st.lists(st.text("abcé日", min_size=1), min_size=1, max_size=3, unique=True),
    st.lists(st.text("xyz/ ", min_size=1), max_size=3, unique=True),
    st.lists(st.integers(0, 2**31), min_size=1, max_size=3, unique=True),
)
def test_cells_go_by_family_then_task_then_seed(families, tasks, seeds):
    cells = expand(families={x: {} for x in families}, tasks=tasks, seeds=seeds, output_dir="out")
    wanted = [(f, t, s) for f in families for t in tasks or [None] for s in seeds]
    assert [(x.run.algorithm_id, x.run.task, x.run.seed) for x in cells] == wanted
    assert names(cells) == [f"{f}-{t}-seed{s}" if t else f"{f}-seed{s}" for f, t, s in wanted]
    assert {x.run.output_dir for x in cells} == {"out"}


def test_a_family_replaces_params_wholesale_and_keeps_the_sections_other_keys():
    short, plain = expand(families={"short": {"algorithm": {"params": {"epochs": 1}}}, "plain": {}})
    assert (short.algorithm.name, dict(short.algorithm.params)) == ("ppo", {"epochs": 1})
    assert dict(plain.algorithm.params) == BASE["algorithm"]["params"]
    assert short.env == plain.env


def test_the_base_may_leave_out_what_the_axes_supply():
    (cell,) = expand(
        base={},
        families={"f": {"algorithm": {"name": "random"}}},
        tasks={"t": {"env": {"id": "Acrobot-v1"}}},
    )
    assert (cell.algorithm.name, cell.env.id) == ("random", "Acrobot-v1")


def test_a_tasks_overrides_come_after_the_familys():
    (cell,) = expand(
        families={"f": {"rollout": {"window_steps": 8, "total_steps": 80}}},
        tasks={"t": {"rollout": {"window_steps": 16}}},
    )
    assert (cell.rollout.window_steps, cell.rollout.total_steps) == (16, 80)


def test_a_null_section_removes_it():
    base = BASE | {"reward": {"spec": "paper"}}
    scored, plain = expand(base=base, families={"scored": {}, "plain": {"reward": None}})
    assert (scored.reward.spec, plain.reward) == ("paper", None)


def test_only_exact_matches_of_the_seed_are_replaced_at_any_depth():
    kwargs = {"a": [{"b": ["${seed}"]}], "c": "run-${seed}", "d": ("${seed}", 1), "e": "${SEED}"}
    cells = expand(families={"f": {"env": {"kwargs": kwargs}}}, seeds=[4, 7])
    for cell, seed in zip(cells, [4, 7], strict=True):
        assert cell.env.to_dict()["kwargs"] == kwargs | {"a": [{"b": [seed]}], "d": (seed, 1)}
        assert "seed" not in cell.algorithm.params


def test_a_cells_identity_replaces_the_bases_and_the_rest_of_run_is_kept():
    run = {"name": "x", "seed": 9, "algorithm_id": "y", "policy_id": "p", "output_dir": "own"}
    (cell,) = expand(base=BASE | {"run": run}, families={"f": {}}, seeds=[3])
    kept = {key: getattr(cell.run, key) for key in run}
    assert kept == run | {"name": "f-seed3", "seed": 3, "algorithm_id": "f"}


def test_each_point_of_a_grid_is_a_family_that_keeps_its_other_params():
    grid = {"algorithm.params.epochs": [1, 2], "families.b.rollout.window_steps": [8]}
    cells = expand(families={"a": {}, "b": {}}, grid=grid)
    assert [x.run.algorithm_id for x in cells] == [
        "a-epochs=1",
        "a-epochs=2",
        "b-epochs=1-window_steps=8",
        "b-epochs=2-window_steps=8",
    ]
    assert dict(cells[1].algorithm.params) == {"epochs": 2, "gamma": 0.9}
    assert [x.rollout.window_steps for x in cells] == [32, 32, 8, 8]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"seed": [1]}, "seed: unknown key. Did you mean 'seeds'"),
        ({"env": {}}, "Put it under base"),
        ({"seeds": []}, "seeds: "),
        ({"seeds": 5}, r"seeds: give a list.*\[0, 1, 2\]"),
        ({"seeds": [1, 1]}, "seeds.1: 1 is listed twice"),
        ({"seeds": [True]}, "seeds.0: expected a number"),
        ({"seeds": [-1]}, "seeds.0: "),
        ({"tasks": "easy"}, "tasks: give a list of names"),
        ({"tasks": ["a", "a"]}, "a is listed twice"),
        ({"families": ["a"]}, "families: expected a mapping"),
        ({"families": {"f": {"algoritm": {}}}}, "Did you mean 'algorithm'"),
        ({"families": {"a": {}, "a-b": {}}, "tasks": ["b-c", "c"]}, "two cells would be named"),
        ({"grid": {"algorithm.params.epochs": []}}, "grid.algorithm.params.epochs: "),
        ({"grid": {"env.id.x": [1]}}, "has no settings inside it"),
        ({"families": {"ppo": {}}, "grid": {"families.pp.a": [1]}}, "Did you mean 'ppo'"),
    ],
)
def test_a_mistake_is_named(fields, message):
    with pytest.raises(InputError, match=message):
        expand(**fields)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"base": {"rolout": {}}}, "base.rolout: unknown key. Did you mean 'rollout'"),
        ({"base": {"rollout": {"total_step": 3}}}, "base.rollout.total_step: unknown key"),
        ({"base": {"env": {"wrappers": [{"idd": "x"}]}}}, "base.env.wrappers.0.idd: unknown"),
        ({"base": {}, "families": {"f": {"run": {"sed": 1}}}}, "families.f.run.sed: unknown"),
        ({"base": {}, "tasks": {"t": {"envv": {}}}}, "tasks.t.envv: unknown"),
    ],
)
def test_an_unknown_key_in_any_part_fails_at_load(fields, message):
    with pytest.raises(InputError, match=message):
        SweepConfig.from_dict(fields)
    Path("sweep.yaml").write_text(json.dumps(fields))
    with pytest.raises(InputError, match=f"sweep.yaml:1: {message}"):
        SweepConfig.from_yaml_file("sweep.yaml")


def test_the_base_is_required():
    with pytest.raises(InputError, match="base: is required"):
        SweepConfig.from_dict({"seeds": [0]})


@pytest.mark.parametrize(
    "fields",
    [
        {"seeds": range(10**12)},
        {"seeds": range(MAX_CELLS // 2 + 1), "tasks": ["a", "b"]},
        {"grid": {f"env.kwargs.k{index}": list(range(10)) for index in range(30)}},
    ],
)
def test_too_many_cells_are_refused_without_being_made(fields):
    with pytest.raises(InputError, match="more than the limit of 20,000"):
        SweepConfig.from_dict({"base": BASE, **fields})


def test_a_mistake_in_a_family_gives_its_own_line():
    with pytest.raises(InputError, match=r"sweep.yaml:11: rollout.window_steps"):
        expand_text(TEXT + "families:\n  a:\n  b:\n    rollout: {window_steps: 0}\n")


@pytest.mark.parametrize("save", [lambda x: "\ufeff" + x, lambda x: x.replace("\n", "\r\n")])
def test_a_file_reads_the_same_however_it_was_saved(save):
    text = TEXT + "seeds: [1_0]\ntasks: [日本]\n"
    (cell,) = expand_text(save(text))
    assert [cell] == expand_text(text)
    assert dict(cell.algorithm.params) == {"seed": 10, "learning_rate": 3e-4}


def test_labels_are_taken_as_typed():
    cells = expand_text(TEXT + "families:\n  off:\n  2024:\n  0.10:\ntasks: [no, 1.10]\n")
    assert names(cells) == [
        f"{family}-{task}-seed0" for family in ("off", "2024", "0.10") for task in ("no", "1.10")
    ]


def test_an_unquoted_seed_in_braces_gets_advice():
    with pytest.raises(InputError, match="in quotes"):
        expand_text("base:\n  algorithm: {name: ppo, params: {seed: ${seed}}}\n")


def test_a_python_file_gives_the_same_cells():
    Path("sweep.py").write_text(
        f"main_config = dict(base={BASE!r}, seeds=range(2), "
        "families={f'w{n}': dict(rollout=dict(window_steps=n)) for n in (8, 16)})"
    )
    families = {f"w{n}": {"rollout": {"window_steps": n}} for n in (8, 16)}
    assert SweepConfig.from_yaml_file("sweep.py").expand() == expand(
        families=families, seeds=[0, 1]
    )
