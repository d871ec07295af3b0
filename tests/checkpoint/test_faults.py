"""Whatever interrupts a save, and wherever, the old or the new checkpoint is left whole."""

import errno
import io
import itertools
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from sealegs.checkpoint import Checkpoint, CheckpointError, CheckpointRotation

OLD, NEW, NEXT = 1, 2, 3


class Journal:
    def __init__(self, version):
        self.version = version

    def dump(self, path):
        (path / "version").write_text(str(self.version))

    def load(self, path):
        self.version = int((path / "version").read_text())


class Scenario:
    """Saves versions to one path, or to a rotation that keeps only one."""

    def __init__(self, kind, container):
        self.kind, self.container = kind, container

    def save(self, root, version):
        weights = np.full(4, version)
        checkpoint = Checkpoint(weights=weights, journal=Journal(version), format=self.container)
        if self.kind == "overwrite":
            checkpoint.save(root / "saved")
        else:
            step = version if self.kind == "rotate" else 0
            CheckpointRotation(root, keep_last=1).save(checkpoint, step=step)

    def version(self, root):
        checkpoint = Checkpoint(
            weights=(weights := np.zeros(4, int)), journal=(journal := Journal(0))
        )
        for path in CheckpointRotation(root, keep_last=1).checkpoints() or [root / "saved"]:
            checkpoint.load(path)  # none that can be seen is half written or half deleted
        assert set(weights) == {journal.version}
        return journal.version

    def assert_recovers(self, root):
        """The next save works, and leaves nothing but itself."""
        self.save(root, NEXT)
        assert self.version(root) == NEXT
        (only,) = root.iterdir()
        assert only.is_file() or len(list(only.iterdir())) == 2


@pytest.fixture(
    params=[
        *itertools.product(["overwrite", "rotate", "same step"], ["directory", "archive"]),
        ("overwrite", "torchrl"),
    ],
    ids="-".join,
)
def scenario(request):
    if request.param[1] == "torchrl":
        pytest.importorskip("torchrl.checkpoint")
    return Scenario(*request.param)


@contextmanager
def intercepted(around):
    """Pass every operation that changes the disk through `around(name, perform, arguments)`."""
    turn, inside = threading.RLock(), []

    def wrap(name, function):
        def call(*arguments, **keywords):
            with turn:
                if inside:  # `around` is itself at work on the disk
                    return function(*arguments, **keywords)
                inside.append(name)
                try:
                    return around(name, lambda: function(*arguments, **keywords), arguments)
                finally:
                    inside.pop()

        return call

    class File(io.FileIO):
        write = wrap("write", io.FileIO.write)

    def open_file(path, mode="r", buffering=-1, encoding=None, *rest, real=io.open, **keywords):
        if "w" not in mode or inside:
            return real(path, mode, buffering, encoding, *rest, **keywords)
        file = io.BufferedRandom(wrap("create", File)(path, "w+"), 64)  # many small writes
        return file if "b" in mode else io.TextIOWrapper(file, "utf-8")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(io, "open", open_file)
        for name in ("mkdir", "fsync", "rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, wrap(name, getattr(os, name)))
        yield


def test_a_kill_after_each_operation(tmp_path, scenario):
    root, moments = tmp_path / "root", []
    scenario.save(root, OLD)

    def photograph(name, perform, _):
        result = perform()
        moments.append((name, shutil.copytree(root, tmp_path / str(len(moments)))))
        return result

    with intercepted(photograph):
        scenario.save(root, NEW)
    names = {name for name, _ in moments}
    assert names >= {"create", "write", "fsync", "unlink", "rmdir"}
    assert names & {"rename", "replace"}
    versions = [scenario.version(copy) for _, copy in moments]
    assert (versions, versions[0], versions[-1]) == (sorted(versions), OLD, NEW)
    for _, copy in moments:
        scenario.assert_recovers(copy)


@pytest.mark.parametrize("fault", ["one I/O error", "full disk", "Ctrl-C"])
def test_a_fault_at_each_operation(tmp_path, scenario, fault):
    def save_with_fault_at(moment, root):
        counter, outcome = itertools.count(), "saved"

        def inject(name, perform, _):
            now = next(counter)
            if fault == "full disk" and now >= moment and name not in ("unlink", "rmdir"):
                raise OSError(errno.ENOSPC, "No space left on device")
            if fault == "one I/O error" and now == moment:
                raise OSError(errno.EIO, "Input/output error")
            result = perform()
            if fault == "Ctrl-C" and now == moment:
                raise KeyboardInterrupt
            return result

        try:
            with intercepted(inject):
                scenario.save(root, NEW)
        except (CheckpointError, KeyboardInterrupt) as error:
            outcome = repr(error)
        return outcome if next(counter) > moment else None

    seen = set()
    for moment in itertools.count():
        root = tmp_path / str(moment)
        scenario.save(root, OLD)
        if (outcome := save_with_fault_at(moment, root)) is None:
            break
        assert fault != "full disk" or outcome == "saved" or "the disk is full" in outcome
        seen.add(version := scenario.version(root))
        assert version == NEW or outcome != "saved"
        scenario.assert_recovers(root)
    assert seen == {OLD, NEW}


@pytest.mark.skipif(sys.platform != "linux", reason="finds a descriptor's path in /proc")
def test_everything_is_on_disk_before_it_is_published_or_the_old_deleted(tmp_path, scenario):
    scenario.save(tmp_path, OLD)
    unsynced, published = set(), []

    def watch(name, perform, arguments):
        if name in ("create", "mkdir"):
            result = perform()
            unsynced.update([path := Path(arguments[0]), path.parent])
            return result
        if name == "fsync":
            unsynced.discard(Path(f"/proc/self/fd/{arguments[0]}").readlink())
        elif name in ("rename", "replace") and not published:
            source, target = map(Path, arguments)
            scope = target.parent if target.name == "manifest.json" else source
            assert not [path for path in unsynced if path.is_relative_to(scope)]
            published.append(target)
            unsynced.add(target.parent)
        elif name != "write":
            assert published
            assert published[0].parent not in unsynced
        return perform()

    with intercepted(watch):
        scenario.save(tmp_path, NEW)
    assert published[0].parent not in unsynced


SAVE_FOREVER = """
import itertools, sys, numpy as np
from sealegs.checkpoint import Checkpoint
for version in itertools.count():
    Checkpoint(a=np.full(9999, version), b=version).save(sys.argv[1], format=sys.argv[2])
    version or print(flush=True)
"""


def assert_consistent(path):
    checkpoint = Checkpoint(a=(weights := np.zeros(9999, int)), b=None)
    version = checkpoint.load(path).values["b"]
    assert set(weights) == {version}


def test_readers_and_a_real_sigkill_never_meet_half_a_checkpoint(tmp_path, container):
    path, pauses = tmp_path / "saved", random.Random(0)
    for _ in range(4):
        command = [sys.executable, "-c", SAVE_FOREVER, path, container]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
            try:
                writer.stdout.readline()
                for _ in range(25):
                    assert_consistent(path)
                time.sleep(pauses.uniform(0, 0.01))
            finally:
                writer.kill()
        assert_consistent(path)


def test_writers_of_one_path_take_turns(tmp_path, container):
    def save(version):
        Checkpoint(a=np.full(9999, version), b=version).save(tmp_path / "saved", format=container)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(save, range(24)))
    assert_consistent(tmp_path / "saved")
    assert [path.name for path in tmp_path.iterdir()] == ["saved"]


def test_a_write_that_the_kernel_cuts_short_keeps_the_old_checkpoint(tmp_path, container):
    path = Checkpoint(it=1, format=container).save(tmp_path / "saved")
    before = sorted(tmp_path.rglob("*"))
    script = """
import resource, sys, numpy as np
from sealegs.checkpoint import Checkpoint
resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5))
Checkpoint(it=np.zeros(10**6)).save(sys.argv[1], format=sys.argv[2])
"""
    command = [sys.executable, "-c", script, path, container]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "CheckpointError: Cannot save" in done.stderr.splitlines()[-1]
    assert (Checkpoint.read_component(path, "it"), sorted(tmp_path.rglob("*"))) == (1, before)


@pytest.mark.parametrize(
    ("code", "message"), [(errno.EROFS, "read-only"), (errno.EACCES, "denied")]
)
def test_a_directory_that_cannot_be_written_is_explained(tmp_path, code, message):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    with intercepted(refuse), pytest.raises(CheckpointError, match=f"{message}.*another directory"):
        Checkpoint(it=1).save(tmp_path / "saved")


@pytest.mark.parametrize("name", ["saved", "saved/notes.txt", "saved/manifest.json"])
def test_what_is_not_a_checkpoint_is_never_replaced(tmp_path, container, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text('{"format": "mine"}')
    with pytest.raises(CheckpointError, match="not a checkpoint that Sealegs wrote"):
        Checkpoint(it=1).save(tmp_path / "saved", format=container)
    assert (tmp_path / name).read_text() == '{"format": "mine"}'


def test_an_overwrite_keeps_other_files_in_the_directory_and_follows_a_link(tmp_path):
    path = Checkpoint(it=1).save(tmp_path / "saved")
    (path / "notes.txt").write_text("mine")
    (tmp_path / "latest").symlink_to(path)
    Checkpoint(it=2).save(tmp_path / "latest")
    assert (Checkpoint.read_component(path, "it"), (path / "notes.txt").read_text()) == (2, "mine")
    with pytest.raises(CheckpointError, match="is a directory"):
        Checkpoint(it=3).save(path, format="archive")


@pytest.mark.parametrize("exists", [False, True])
def test_a_save_from_within_a_save_leaves_one_of_them_whole(tmp_path, box, container, exists):
    path = tmp_path / "saved"

    class Signalled(box):
        def state_dict(self):  # as a signal handler might, between two components
            Checkpoint(first=NEW, format=container).save(path)

    if exists:
        Checkpoint(first=OLD, format=container).save(path)
    with pytest.raises(CheckpointError, match="Cannot save"):
        Checkpoint(first=NEXT, second=Signalled(), format=container).save(path)
    assert Checkpoint.read_component(path, "first") == NEW
