import json
import subprocess
import sys

import numpy as np
import pytest

from sealegs.config.documents import read_document
from sealegs.errors import InputError
from sealegs.rewards import (
    Component,
    RewardEngine,
    RewardStep,
    register_component,
    register_reward_spec,
    resolve_reward_spec,
)
from sealegs.rewards.specs import compile_reward_spec, template_files

INLINE = {"name": "mine", "components": [{"type": "capital"}]}


def compiled(tmp_path, spec):
    (tmp_path / "run.yaml").write_text(f"reward:\n  spec: {spec}\n")
    document = read_document(tmp_path / "run.yaml")
    with document.source.locating():
        compile_reward_spec(document, ("reward", "spec"))
    return document.data["reward"]["spec"]


def test_four_specifications_ship_as_names_and_as_files():
    ceilings = {"eval8": 0.65, "experiment": 0.65, "paper": 0.5, "verification_progress": 1}
    assert list(template_files()) == list(ceilings)
    for name, file in template_files().items():
        spec = resolve_reward_spec(name)
        assert (spec.name, spec) == (name, resolve_reward_spec(file))
        assert RewardEngine(spec).ceiling == pytest.approx(ceilings[name])


def test_a_mapping_a_model_and_a_file_resolve_alike(tmp_path):
    file = tmp_path / "my reward.json"
    file.write_text(json.dumps(INLINE))
    spec = resolve_reward_spec(INLINE)
    assert spec == resolve_reward_spec(spec) == resolve_reward_spec(file)
    assert spec == resolve_reward_spec(str(file))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("papr", "Did you mean 'paper'"),
        ("absent.yaml", "no such file: looked for .*absent.yaml"),
        (None, "there is no default reward"),
        ("", "there is no default reward"),
    ],
)
def test_nothing_resolves_to_a_default(spec, message):
    with pytest.raises(InputError, match=message):
        resolve_reward_spec(spec)


def test_compiling_inlines_a_file_beside_the_document_and_fills_in_defaults(tmp_path):
    (tmp_path / "mine.json").write_text(json.dumps(INLINE))
    spec = compiled(tmp_path, "mine.json")
    params = {"key": "net_balance_change", "scale": 100}
    assert spec["components"] == [
        {"type": "capital", "weight": 0.1, "clip": [-1, 1], "params": params}
    ]
    assert compiled(tmp_path, json.dumps(spec)) == spec


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("type: ledgr", r"mine\.yaml:4: reward\.spec\.components\.1\.type: .*'ledger'"),
        ("type: info", r"mine\.yaml:4: reward\.spec\.components\.1\.params\.key: is required"),
        ("{type: capital, params: {scal: 2}}", r"mine\.yaml:4: .*params\.scal: .*'scale'"),
        ("{type: termination, params: {price: 2}}", r"params\.price: unknown argument"),
    ],
)
def test_an_error_in_a_referenced_file_names_its_line(tmp_path, term, message):
    text = f"name: mine\ncomponents:\n  - type: failure\n  - {term}\n"
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        compiled(tmp_path, "mine.yaml")


def test_a_plugin_registers_a_component_and_a_specification(tmp_path):
    @register_component("test_energy")
    class Energy(Component):
        weight, clip = 0.5, (None, 0)

        def __init__(self, price=2.0):
            self.price = price
            self.signals = {"kwh": "the energy used in this step"}

        def value(self, xp, step):
            return -self.price * step.info["kwh"]

    register_reward_spec({"name": "test_green", "components": [{"type": "test_energy"}]})
    spec = compiled(tmp_path, "test_green")
    assert spec["components"][0]["params"] == {"price": 2.0}
    step = RewardStep(0.0, False, False, {"kwh": 3.0}, {})
    assert RewardEngine(resolve_reward_spec(spec)).score(np, step)[0] == -3


def test_built_in_names_cannot_be_taken():
    with pytest.raises(InputError, match="'paper' is a built-in"):
        register_reward_spec(INLINE | {"name": "paper"})
    with pytest.raises(InputError, match="'ledger' is a built-in"):
        register_component("ledger")(Component)


def test_a_registered_object_that_is_no_component_is_refused():
    register_component("test_plain_function")(lambda: 1.0)
    with pytest.raises(InputError, match=r"must subclass sealegs\.rewards\.Component"):
        RewardEngine(
            resolve_reward_spec(INLINE | {"components": [{"type": "test_plain_function"}]})
        )


def test_building_an_engine_does_not_import_jax():
    code = (
        "import sys, sealegs.rewards as r; r.RewardEngine(r.resolve_reward_spec('eval8'));"
        "sys.exit('jax' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
