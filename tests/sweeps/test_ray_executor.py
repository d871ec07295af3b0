import sys
from pathlib import Path

import pytest
import ray_stand_in
from sweep_worlds import is_alive, sweep, traces, worker_ids

from sealegs.errors import InputError
from sealegs.sweeps.plan import Hardware
from sealegs.sweeps.ray_cluster import RayExecutor
from sealegs.sweeps.running import run


@pytest.fixture(autouse=True)
def _stand_in(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", ray_stand_in)
    monkeypatch.setattr(ray_stand_in, "addresses", [])
    monkeypatch.delenv("RAY_ADDRESS", raising=False)


def test_a_lost_actors_cell_goes_on_to_the_same_bytes_though_another_never_starts(unbroken, caplog):
    Path("trap-1").write_text("die")
    run(sweep(), executor="ray", ray_address="head", workers=ray_stand_in.CORES + 1, report=False)
    assert "random-seed1 goes on from its last checkpoint" in caplog.text
    assert traces("out") == unbroken
    assert not any(map(is_alive, worker_ids()))
    assert not ray_stand_in.is_initialized()


@pytest.mark.parametrize(
    ("given", "variable"), [(None, ""), ("", ""), ("local", "head"), ("auto", "local")]
)
def test_no_address_that_would_start_a_cluster_reaches_ray(given, variable, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", variable)
    with pytest.raises(InputError, match="starts none"):
        RayExecutor(given)
    assert not ray_stand_in.addresses


def test_the_callers_own_connection_is_used_and_left_open():
    ray_stand_in.init("theirs")
    executor = RayExecutor(None)
    assert [executor.capacity(Hardware(threads, "cpu")) for threads in (1, 2)] == [2, 1]
    executor.close()
    assert ray_stand_in.addresses == ["theirs"]


def test_a_cluster_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "nowhere")
    with pytest.raises(InputError, match="cannot reach Ray at nowhere"):
        RayExecutor(None)


def test_without_ray_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match=r"\[ray\]"):
        RayExecutor("head")
