import json
from pathlib import Path

import pytest
from experiments import StopAt, experiment, train
from sweep_worlds import sweep

import sealegs
from sealegs.config.registry import HOOKS
from sealegs.errors import InputError, RunError
from sealegs.training.hooks import register_hook

METHODS = [name for name, x in vars(sealegs.Hook).items() if callable(x)]


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    monkeypatch.setattr(HOOKS, "_entries", dict(HOOKS.entries()))


def test_a_documents_hooks_reach_every_cell_by_factory_or_by_name():
    @register_hook("stamp")
    class Stamp(sealegs.Hook):
        def on_end(self, trainer):
            (trainer.paths.directory / "stamp").write_text(trainer.config.run.name)

    document = sweep([0, 1])
    diary = {"id": "hook_plugins:Diary", "kwargs": {"name": "calls"}}
    document["base"] |= {"hooks": ["stamp", diary], "evaluation": {"steps": 4}}
    sealegs.run(document, workers=1, report=False)
    for name in ("random-seed0", "random-seed1"):
        assert Path("out", name, "stamp").read_text() == name
        assert Path("out", name, "calls").read_text() == "on_start on_evaluations on_steps on_end"


def test_a_hook_can_be_added_to_a_run_that_has_begun():
    train(experiment(), "out", hooks=[StopAt(64)])
    assert "hooks" not in json.loads(Path("out/run/config.json").read_text())
    assert train(experiment(hooks=["hook_plugins:Diary"]), "out").status == "finished"
    assert Path("out/run/diary.txt").exists()


@pytest.mark.parametrize("method", ["on_start", "next_due", "on_steps", "on_end", "close"])
@pytest.mark.parametrize("kind", [KeyError, FileNotFoundError])
def test_a_hook_that_raises_is_named_and_the_run_can_go_on(method, kind):
    def fail(self, *_):
        raise kind("no such thing")

    fail.__code__ = fail.__code__.replace(co_name=method)
    register_hook("faulty")(type("Faulty", (sealegs.Hook,), {method: fail}))
    message = rf"the hook Faulty.{method} raised {kind.__name__}: .*test_hooks.py:\d+"
    with pytest.raises(RunError, match=message):
        train(experiment(hooks=["hook_plugins:Diary", "faulty"]), "out")
    assert Path("out/run/diary.txt").exists()
    assert len(train(experiment(), "out").trace) == 128


def test_a_hook_that_cannot_take_its_state_back_is_named():
    class Forgetful(StopAt):
        def state_dict(self):
            return {"count": 1}

        def load_state_dict(self, state):
            self.count = state["cuont"]

    train(experiment(), "out", hooks=[Forgetful(64)])
    with pytest.raises(RunError, match=r"the hook Forgetful\.load_state_dict raised KeyError"):
        train(experiment(), "out", hooks=[Forgetful(64)])


@pytest.mark.parametrize(
    ("hooks", "message"),
    [
        (["wanb"], "hooks.0.id: unknown hook 'wanb'. Did you mean 'wandb'"),
        ("wandb", "hooks: give a list"),
        ([{"id": "wandb", "kwargs": {"projet": "x"}}], "hooks.0.kwargs.projet: .*'project'"),
        (["hook_plugins:Dairy"], "hooks.0.id: cannot load"),
        ([{"id": "hook_plugins:Diary", "kwargs": {"nam": 1}}], "Did you mean 'name'"),
        (["worlds:Gauge"], "returned a Gauge, which is no sealegs.Hook"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(hooks, message):
    with pytest.raises(InputError, match=message):
        train(experiment(hooks=hooks), "out")
    assert not Path("out").exists()


def test_the_manual_has_every_method(repository):
    page = (repository / "docs" / "hooks.md").read_text()
    assert "on_due" in METHODS
    assert [name for name in METHODS if f"`{name}(" not in page] == []
