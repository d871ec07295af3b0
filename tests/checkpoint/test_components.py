import shutil

import numpy as np
import pytest

from sealegs.checkpoint import (
    Checkpoint,
    CheckpointAdapter,
    CheckpointError,
    CheckpointOptions,
    StateDictCheckpointAdapter,
    manifest,
)
from sealegs.errors import InputError


class Buffer:
    """Dumps to files, and goes on using them through a writable memory map."""

    def __init__(self, rows=()):
        self.rows = np.array(rows)

    def dump(self, path, name="rows"):
        (path / "shards" / "empty").mkdir(parents=True)
        np.save(path / "shards" / name, self.rows)

    def load(self, path, name="rows"):
        assert (path / "shards" / "empty").is_dir()
        self.rows = np.load(path / "shards" / f"{name}.npy", mmap_mode="r+")


class Named(CheckpointAdapter):
    def __init__(self, adapter_id, format_version=1):
        self.adapter_id, self.format_version = adapter_id, format_version

    def save(self, component, path, *, args, kwargs):
        pass

    def load(self, component, path, **_):
        return self.adapter_id


@pytest.fixture
def picky(box):
    class Picky(box):
        def load_state_dict(self, state):
            self.state[:] = state
            if state[0] == 1:
                raise ValueError("no ones, please")

    return lambda: Picky(np.zeros(2))


def test_a_partial_load_never_opens_the_others(tmp_path, box):
    Checkpoint(policy=box(1), buffer=box(np.ones(9))).save(tmp_path)
    shutil.rmtree(next(tmp_path.glob("*/*-buffer")))
    policy = box()
    result = Checkpoint(policy=policy, buffer=box()).load(tmp_path, components={"policy"})
    assert (policy.state, result.loaded, result.unrequested) == (1, {"policy"}, {"buffer"})


def test_saves_select_components_and_carry_metadata(tmp_path, container):
    checkpoint = Checkpoint(a=1, b=2, save_components=["a"], format=container)
    metadata = {"score": np.float32(0.5), "at": tmp_path, 3: (1, float("inf"))}
    document = Checkpoint.manifest(checkpoint.save(tmp_path / "x", metadata=metadata))
    assert (list(document["components"]), document["container"]) == (["a"], container)
    assert document["metadata"] == {"score": 0.5, "at": str(tmp_path), "3": [1, float("inf")]}
    path = checkpoint.save(tmp_path / "x", components=["b"])
    assert Checkpoint.read_component(path, "b") == 2
    assert Checkpoint.read_component(path, "a", default=None) is None
    with pytest.raises(KeyError, match="has no 'a'"):
        Checkpoint.read_component(path, "a")


def test_components_is_a_read_only_view():
    checkpoint = Checkpoint(a=1)
    assert (dict(checkpoint.components), "a" in checkpoint) == ({"a": 1}, True)
    with pytest.raises(TypeError):
        checkpoint.components["b"] = 2


def test_adapters_are_chosen_in_order(tmp_path, box):
    class Both(Buffer, box):
        pass

    class Typed(Both):
        pass

    checkpoint = Checkpoint(typed=Typed(), both=Both(), state=box(), plain=1)
    checkpoint.register("explicit", Typed(), adapter=Named("explicit"))
    checkpoint.register_adapter(Typed, Named("typed")).save(tmp_path)
    chosen = [record["adapter"] for record in Checkpoint.manifest(tmp_path)["components"].values()]
    assert chosen == [
        "typed",
        "sealegs.dump_load",
        "sealegs.state_dict",
        "sealegs.json",
        "explicit",
    ]
    assert checkpoint.load(tmp_path).values == {
        "typed": "typed",
        "plain": 1,
        "explicit": "explicit",
    }


def test_a_subclass_of_a_built_in_adapter_keeps_its_overrides(tmp_path, box):
    class Signed(StateDictCheckpointAdapter):
        def save(self, component, path, **options):
            super().save(component, path, **options)
            (path / "signature").write_text("me")

        def load(self, component, path, **options):
            super().load(component, path, **options)
            return (path / "signature").read_text()

    Checkpoint().register("it", box(5), adapter=Signed()).save(tmp_path)
    result = Checkpoint().register("it", live := box(), adapter=Signed()).load(tmp_path)
    assert (live.state, result.values) == (5, {"it": "me"})


def test_a_loaded_buffer_is_not_tied_to_the_checkpoint(tmp_path, container):
    first = Checkpoint(buffer=Buffer([1, 2]), format=container).save(tmp_path / "a" / "saved")
    checkpoint = Checkpoint(buffer=(buffer := Buffer()), format=container)
    checkpoint.load(first)
    buffer.rows += 10
    buffer.rows.flush()
    Checkpoint.verify(first)
    shutil.rmtree(first.parent)
    Checkpoint(buffer=(again := Buffer())).load(checkpoint.save(tmp_path / "b"))
    assert again.rows.tolist() == [11, 12]
    with pytest.raises(CheckpointError, match="needs a live object"):
        Checkpoint.read_component(tmp_path / "b", "buffer")


def test_a_calls_options_override_the_registered_ones(tmp_path):
    registered = CheckpointOptions(save_kwargs={"name": "old"}, load_args=("new",))
    checkpoint = Checkpoint().register("buffer", Buffer([1]), options=registered)
    override = {"buffer": CheckpointOptions(save_kwargs={"name": "new"})}
    checkpoint.save(tmp_path, component_options=override)
    assert [file.name for file in tmp_path.rglob("*.npy")] == ["new.npy"]
    assert checkpoint.load(tmp_path).loaded == {"buffer"}


def test_a_failed_load_changes_no_live_object(tmp_path, box, picky):
    saved = {"box": box(1), "plain": {"a": 1}, "array": np.ones(2), "buffer": Buffer([1])}
    Checkpoint(**saved, last=box(np.ones(2))).save(tmp_path)
    live = {"box": box(0), "plain": {"b": 0}, "array": np.zeros(2), "buffer": Buffer([0])}
    with pytest.raises(CheckpointError, match="'last' is incompatible: no ones") as failure:
        Checkpoint(**live, last=(last := picky())).load(tmp_path)
    assert (live["box"].state, live["plain"], live["array"].tolist()) == (0, {"b": 0}, [0, 0])
    assert (live["buffer"].rows.tolist(), last.state.tolist()) == ([0], [0, 0])
    assert (failure.value.result.loaded, failure.value.result.values) == (set(), {})


def test_ctrl_c_during_a_load_changes_no_live_object(tmp_path, box):
    class Interrupted(box):
        def load_state_dict(self, state):
            if state:
                raise KeyboardInterrupt

    Checkpoint(a=box(1), b=box(1)).save(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        Checkpoint(a=(first := box(0)), b=Interrupted(0)).load(tmp_path)
    assert first.state == 0


@pytest.mark.parametrize(("strict", "warns"), [("warn", True), ("ignore", False)])
def test_lenient_loads_restore_what_they_can(tmp_path, box, picky, caplog, strict, warns):
    Checkpoint(bad=box(np.ones(2)), good=box(1)).save(tmp_path)
    good, bad = box(0), picky()
    result = Checkpoint(bad=bad, good=good, absent=box(), strict=strict).load(tmp_path)
    assert (result.loaded, result.missing, list(result.incompatible)) == (
        {"good"},
        {"absent"},
        ["bad"],
    )
    assert (good.state, bad.state.tolist()) == (1, [0, 0])
    assert ("'absent' is missing" in caplog.text) == warns


@pytest.mark.parametrize("adapter", [Named("other"), Named("mine", 2)])
def test_adapter_versions_are_checked_before_any_payload_is_touched(tmp_path, box, adapter):
    Checkpoint(first=box(1)).register("it", 0, adapter=Named("mine")).save(tmp_path)
    shutil.rmtree(next(tmp_path.glob("components-*")))
    with pytest.raises(CheckpointError, match="'it' is incompatible") as failure:
        Checkpoint(first=box()).register("it", 0, adapter=adapter).load(tmp_path)
    assert list(failure.value.result.incompatible) == ["it"]


def test_old_manifests_are_migrated_and_new_ones_refused(tmp_path, rewrite_manifest, request):
    request.addfinalizer(manifest.MIGRATIONS.clear)
    Checkpoint(value=1).save(tmp_path)
    rewrite_manifest(
        tmp_path, lambda old: old.update(format_version=0, parts=old.pop("components"))
    )
    with pytest.raises(CheckpointError, match="no migration to version 1"):
        Checkpoint.manifest(tmp_path)
    Checkpoint.register_migration(0, lambda old: old)
    with pytest.raises(CheckpointError, match="format_version is 1"):
        Checkpoint.manifest(tmp_path)
    Checkpoint.register_migration(
        0, lambda old: old | {"format_version": 1, "components": old["parts"]}
    )
    assert Checkpoint.read_component(tmp_path, "value") == 1
    rewrite_manifest(tmp_path, lambda old: old.update(format_version=2))
    with pytest.raises(CheckpointError, match=r"newer.*Upgrade"):
        Checkpoint.manifest(tmp_path)


def test_a_change_of_library_version_is_reported(tmp_path, rewrite_manifest, caplog):
    checkpoint = Checkpoint(value=1)
    assert not checkpoint.load(checkpoint.save(tmp_path)).comparison["version_skew"]
    rewrite_manifest(tmp_path, lambda old: old["versions"].update(numpy="1.0"))
    assert checkpoint.load(tmp_path).comparison["version_skew"]
    assert "saved with numpy 1.0" in caplog.text


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda path: Checkpoint(format="zip"), InputError, "archive, directory"),
        (lambda path: Checkpoint(strict="errors"), InputError, "Did you mean 'error'"),
        (lambda path: Checkpoint().register("a/b", 1), InputError, "without slashes"),
        (lambda path: Checkpoint(a=1).register("a", 1), KeyError, "already registered"),
        (lambda path: Checkpoint(policy=1).save(path, components=["polcy"]), KeyError, "'policy'"),
        (lambda path: Checkpoint().save(path, metadata={"f": len}), CheckpointError, "JSON"),
        (lambda path: Checkpoint().save("s3://bucket/x"), InputError, "local path"),
        (lambda path: Checkpoint().load(path), FileNotFoundError, "no checkpoint at"),
        (lambda path: Checkpoint().load(path.parent), CheckpointError, "is not a checkpoint"),
    ],
)
def test_mistakes_are_named(tmp_path, mistake, error, message):
    with pytest.raises(error, match=message):
        mistake(tmp_path / "saved")
    assert not any(tmp_path.iterdir())
