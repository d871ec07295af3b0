"""Checkpoints and bundles hold no credential, whatever the user's own code keeps."""

import shutil
from pathlib import Path

import pytest
from experiments import experiment, regime, train
from plants import RECEIVED

import sealegs
from sealegs.errors import InputError


def document(secret, env, steps):
    wrappers = [{"id": "plants:wrapper", "kwargs": {"token": f"{secret}-wrapper"}}]
    rule = {"rule": "plants:rule", "kwargs": {"api_key": f"{secret}-rule", "site": "${env:SITE}"}}
    return experiment(
        {"id": env, "kwargs": {"password": secret, "site": "${env:SITE}"}, "wrappers": wrappers},
        algorithm={"name": "scripted", "params": rule},
        regimes=[regime("a", 4), regime("b", endpoint=f"mqtt://ada:{secret}-axis@broker")],
        steps=steps,
    )


@pytest.mark.parametrize("env", ["plants:Plant", "plants:SavingPlant"])
def test_every_byte_of_a_run_its_bundle_and_its_report_is_clean(env, monkeypatch):
    monkeypatch.setenv("SITE", "zq7madeSite")
    train(document("zq7madeOld", env, 12), "out")
    shutil.copytree("out", "before")
    RECEIVED.clear()
    assert train(document("zq7madeNew", env, 24), "out").summary["events"][0]["event"] == "resumed"
    assert {"endpoint": "mqtt://ada:zq7madeNew-axis@broker"} in RECEIVED
    assert {"token": "zq7madeNew-wrapper"} in RECEIVED
    assert "zq7madeOld" not in repr(RECEIVED)
    assert "${env" not in repr(RECEIVED)

    monkeypatch.delenv("SITE")
    sealegs.export_bundle("out/run", "bundle")
    sealegs.aggregate(["out"]).write_report("report.html")
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert [path for path in files if b"zq7made" in path.read_bytes()] == []

    with pytest.raises(InputError, match="variable ALGORITHM_PARAMS_KWARGS_API_KEY"):
        sealegs.load_bundle("bundle", allow=["plants"])
    monkeypatch.setenv("ALGORITHM_PARAMS_KWARGS_API_KEY", "zq7madeLive")
    monkeypatch.setenv("SITE", "north")
    sealegs.load_bundle("bundle", allow=["plants"]).act([0, 0])
    assert RECEIVED[-1] == {"api_key": "zq7madeLive", "site": "north"}
