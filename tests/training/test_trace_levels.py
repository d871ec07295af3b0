"""What a window-level trace keeps of a real run, and what it saves."""

import gzip

import pytest
from experiments import experiment, regime, train

import sealegs

SCHEDULE = {"shift_mode": "cyclic", "regimes": [regime("a", 5000), regime("b", 7000, g=4.0)]}
FORMS = {"steps": {}, "zipped": {"compress": True}, "windows": {"level": "windows"}}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("levels")
    for name, trace in FORMS.items():
        document = experiment(
            "gymnax/Pendulum-v1",
            regimes=SCHEDULE,
            steps=30_000,
            trace=trace,
            rollout={"window_steps": 2048},
        )
        train(document, folder / name)
    return folder


@pytest.mark.parametrize("signal", ["reward", "return"])
def test_reward_forgetting_and_stability_are_equal_at_both_levels(runs, signal):
    exact, coarse = (
        sealegs.aggregate(runs / x, signal=signal).scores for x in ("steps", "windows")
    )
    for metric in ("per_configuration_reward", "forgetting", "stability"):
        assert abs(exact[metric].item()) > 1e-3
        assert coarse[metric].item() == pytest.approx(exact[metric].item(), rel=0, abs=1e-6)


def test_what_windows_cannot_give_exactly_is_marked(runs):
    exact, coarse = (sealegs.aggregate(runs / x, signal="reward") for x in ("steps", "windows"))
    assert "†" not in exact.render("markdown")
    assert "†" in coarse.render("markdown")
    assert "2,048" in coarse.render("markdown")


def test_windows_take_under_a_hundredth_of_the_disk(runs):
    steps, windows = ((runs / x / "run/traces.jsonl").stat().st_size for x in ("steps", "windows"))
    assert windows < steps / 100


def test_a_compressed_trace_holds_the_same_rows(runs):
    plain = (runs / "steps/run/traces.jsonl").read_bytes()
    unzipped = gzip.decompress((runs / "zipped/run/traces.jsonl.gz").read_bytes())
    assert unzipped.splitlines()[1:] == plain.splitlines()[1:]
