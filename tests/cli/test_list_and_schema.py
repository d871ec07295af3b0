import functools
import json

import jsonschema
import pytest
from commands import invoke
from experiments import experiment, regime

from sealegs.config.documents import read_document
from sealegs.config.registry import BACKENDS, METHODS, PROVIDERS, REWARD_COMPONENTS
from sealegs.config.schemas.sweep import read_sweep
from sealegs.errors import InputError
from sealegs.rewards.specs import reward_spec_names, template_files

REGISTRIES = {
    "backends": BACKENDS,
    "methods": METHODS,
    "providers": PROVIDERS,
    "components": REWARD_COMPONENTS,
}


@functools.cache
def validator(kind):
    return jsonschema.Draft202012Validator(json.loads(invoke("schema", kind)))


def test_list_names_everything_and_the_axes_of_environments():
    words = invoke("list").replace(",", " ").split()
    names = [name for registry in REGISTRIES.values() for name in registry.entries()]
    axes = ["ticket_arrival_rate", "masspole", "mass_scale", "observation_noise"]
    assert {*names, *reward_spec_names(), *axes} <= set(words)


@pytest.mark.parametrize("kind", REGISTRIES)
def test_list_shows_each_ones_params(kind):
    for name, entry in REGISTRIES[kind].entries().items():
        model = entry.settings_model()
        assert {*(model.model_fields if model else ())} <= {*invoke("list", kind, name).split()}


def test_list_shows_any_environments_axes_and_suggests_a_name():
    assert ["level", "1.0"] in map(
        str.split, invoke("list", "environments", "worlds:Gauge").split("\n")
    )
    assert "only affects drawing" in invoke("list", "environments", "Acrobot-v1")
    assert json.loads(invoke("list", "specs", "paper"))["name"] == "paper"
    with pytest.raises(InputError, match="Did you mean 'ppo'"):
        invoke("list", "backends", "pppo")


def test_every_shipped_document_fits_its_schema(repository):
    jsonschema.Draft202012Validator.check_schema(validator("sweep").schema)
    kinds = set()
    for file in [*(repository / "examples").rglob("*.yaml"), *template_files().values()]:
        is_sweep = any(line.startswith("base:") for line in file.read_text().splitlines())
        data = (read_sweep if is_sweep else read_document)(file).data
        marks = {"base": "sweep", "env": "experiment", "components": "reward"}
        kind = next((kind for key, kind in marks.items() if key in data), "schedule")
        assert [error.message for error in validator(kind).iter_errors(data)] == [], file
        kinds.add(kind)
    assert len(kinds) == 4


def ppo(**params):
    return experiment(algorithm={"name": "ppo", "params": params})


@pytest.mark.parametrize(
    ("document", "is_valid"),
    [
        (ppo(epochs=3, methods=["redo", {"name": "ewc", "strength": 2}]), True),
        (experiment(algorithm={"name": "a_plugins", "params": {"anything": 1}}), True),
        (experiment({"id": "x", "wrappers": ["ClipAction"], "kwargs": None}, trace=None), True),
        (experiment(regimes=[regime("a", gravity=3)], reward={"spec": "paper"}), True),
        (ppo(epoch=3), False),
        (ppo(epochs=0), False),
        (ppo(methods=[{"name": "ewc", "strenght": 2}]), False),
        (experiment(rollout={"total_step": 3}), False),
        (experiment(regimes={"regimes": [regime("a")], "shift_mode": "slow"}), False),
    ],
)
def test_the_schema_knows_each_components_params(document, is_valid):
    assert validator("experiment").is_valid(document) == is_valid
    assert validator("sweep").is_valid({"base": document}) == is_valid
