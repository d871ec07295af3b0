"""`${env:NAME}` in a document."""

import json
from pathlib import Path

import pytest
from experiments import experiment, regime, train
from plants import RECEIVED, Login

import sealegs
from sealegs.config import SweepConfig
from sealegs.errors import InputError


def plant(**kwargs):
    return experiment("plants:Plant", kwargs, steps=10)


def stored():
    return json.loads(Path("out/run/config.json").read_text())


@pytest.mark.parametrize(
    ("written", "value", "received"),
    [
        ({"x": "${env:X}"}, "north", "north"),
        ({"x": "${env:X}"}, "2.5", 2.5),
        ({"x": "${env:X}"}, "007", "007"),
        ({"x": "${env:X}"}, "", ""),
        ({"x": "${env:X}"}, "${env:HOME}", "${env:HOME}"),
        ({"password": "${env:X}"}, "1234", "1234"),
        ({"x": "${env:X}-${env:X}"}, "7", "7-7"),
        ({"x": [{"y": "a ${env:X}"}]}, "b", [{"y": "a b"}]),
        ({"x": Login("db", "${env:X}")}, "zq7made", Login("db", "zq7made")),
    ],
)
def test_the_environment_gets_the_value_and_the_run_stores_the_reference(
    written, value, received, monkeypatch
):
    monkeypatch.setenv("X", value)
    train(plant(**written), "out")
    assert list(RECEIVED[-1].values()) == [received]
    assert isinstance(received, Login) or stored()["env"]["kwargs"] == written


def test_every_unset_variable_is_named_with_its_line_and_nothing_is_written():
    Path("plant.yaml").write_text(
        "env:\n  id: plants:Plant\n  kwargs:\n    password: ${env:NO_PASSWORD}\n"
        "    url: https://${env:NO_HOST}/v1\nalgorithm: {name: random}\nrun: {output_dir: out}"
    )
    with pytest.raises(InputError, match=r"(?s)yaml:4: .*variable NO_PASSWORD.*yaml:5: .*NO_HOST"):
        sealegs.run("plant.yaml")
    assert not Path("out").exists()


@pytest.mark.parametrize("text", ["${env:A-B}", "${env:A,default}", "${env:}", "${env:A"])
def test_a_malformed_reference_is_refused(text):
    with pytest.raises(InputError, match=r"env.kwargs.x: write a variable as"):
        train(plant(x=text))


@pytest.mark.parametrize(
    ("written", "one", "other"),
    [
        ({"level": "${env:X}"}, "1", "2"),
        ({"dsn": "${env:X}"}, "mysql://ada:zq7made@one/db", "mysql://ada:zq7made@other/db"),
        ({"dsn": "mysql://ada:zq7made@${env:X}/db"}, "one", "other"),
    ],
)
def test_an_old_result_does_not_pass_for_one_with_another_value(written, one, other, monkeypatch):
    monkeypatch.setenv("X", one)
    train(plant(**written), "out")
    assert train(plant(**written), "out").was_finished
    monkeypatch.setenv("X", other)
    for document in (plant(**written) | {"run": stored()["run"]}, "out/run/config.json"):
        monkeypatch.setenv("ENV_KWARGS_DSN_SECRET", "zq7made")
        with pytest.raises(InputError, match=r"\$\{env:X\}: the variable has another value"):
            sealegs.run(document)


@pytest.mark.parametrize(
    ("written", "name", "form"),
    [
        ({"password": "${env:X}"}, "X", "{}"),
        ({"account": "${env:PLANT_TOKEN}"}, "PLANT_TOKEN", "{}"),
        ({"dsn": "mysql://ada:${env:X}@db/plant"}, "X", "{}"),
        ({"header": "Bearer ${env:X}"}, "X", "{}"),
        ({"dsn": "${env:X}"}, "X", "mysql://ada:{}@db/plant"),
    ],
)
def test_nothing_that_is_stored_depends_on_a_credential(written, name, form, monkeypatch):
    configs = []
    for password in ("zq7madeOld", "zq7madeNew"):
        monkeypatch.setenv(name, form.format(password))
        train(plant(**written), "out", overwrite=True)
        configs.append(stored())
    monkeypatch.setenv(name, form.format("zq7madeLast"))
    assert train(plant(**written), "out").was_finished
    assert configs[0] == configs[1]


def test_compiled_programs_are_not_shared_between_values(monkeypatch):
    rewards = []
    for weight in ("1", "3"):
        monkeypatch.setenv("WEIGHT", weight)
        spec = {"name": "own", "components": [{"type": "env_reward", "weight": "${env:WEIGHT}"}]}
        document = experiment("gymnax/CartPole-v1", steps=4, reward={"spec": spec})
        rewards.append(train(document).trace["reward"][0])
    assert rewards == [1, 3]


def test_settings_of_any_type_may_come_from_variables(monkeypatch):
    values = {"STEPS": "8", "SCRATCH": "out", "SEED": "41", "LEVEL": "2.5", "FILE": "schedule"}
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    regimes = [regime("a", "${env:STEPS}"), regime("b", level="${env:LEVEL}")]
    Path("schedule.json").write_text(json.dumps({"regimes": regimes}))
    document = experiment(
        algorithm={"name": "random", "params": {"seed": "${env:SEED}"}},
        steps="1${env:STEPS}",
        run={"output_dir": "${env:SCRATCH}"},
        regime={"provider": "scheduled", "params": {"schedule": "${env:FILE}.json"}},
    )
    result = train(document)
    assert result.trace["reward"].to_list() == [1] * 8 + [2.5] * 10
    assert result.config.algorithm.params["seed"] == 41
    assert stored()["algorithm"]["params"]["seed"] == "${env:SEED}"
    assert stored()["regime"]["params"]["schedule"]["regimes"][1]["level"] == "${env:LEVEL}"


def test_a_setting_that_a_run_records_refuses_a_credential(monkeypatch):
    monkeypatch.setenv("API_TOKEN", "zq7made")
    with pytest.raises(InputError, match=r"run.name: a run records the value"):
        train(experiment(run={"name": "run-${env:API_TOKEN}"}))


def test_a_cell_is_named_after_the_variable_and_not_its_value(monkeypatch):
    monkeypatch.setenv("NORTH", "zq7made")
    sweep = {"base": plant(), "grid": {"env.kwargs.site": ["${env:NORTH}"]}}
    (cell,) = SweepConfig.from_dict(sweep).expand()
    assert cell.run.name == "random-site=NORTH-seed0"
