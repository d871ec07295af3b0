import json
import os
import zipfile

import numpy as np
import pytest
import xxhash

from sealegs.checkpoint import (
    Checkpoint,
    CheckpointError,
    DamagedCheckpointError,
    StateDictCheckpointAdapter,
    containers,
    manifest,
)

WEIGHTS = np.arange(4.0)


def is_caught_or_harmless(path, box):
    """Load `path`. Returns whether it was refused; if not, it must have given what was saved."""
    live = box("untouched")
    try:
        result = Checkpoint(it=live, strict="ignore").load(path)
    except DamagedCheckpointError:
        assert live.state == "untouched"
        return True
    assert (live.state.tolist(), result.manifest["metadata"]) == (WEIGHTS.tolist(), {"step": 12})
    return False


@pytest.mark.parametrize("payload", ["consolidated", "directory", "archive"])
def test_every_flipped_byte_of_a_payload_is_caught(tmp_path, box, flip_bit, payload):
    adapter = StateDictCheckpointAdapter(payload)
    Checkpoint().register("it", box(WEIGHTS), adapter=adapter).save(tmp_path)
    for file in tmp_path.glob("*/*/*"):
        for offset in range(file.stat().st_size):
            flip_bit(file, offset)
            assert is_caught_or_harmless(tmp_path, box)
            flip_bit(file, offset)
    Checkpoint.verify(tmp_path)


@pytest.mark.parametrize("compression", ["stored", "deflate"])
def test_no_flipped_byte_of_an_archive_changes_what_is_loaded(tmp_path, box, flip_bit, compression):
    checkpoint = Checkpoint(it=box(WEIGHTS), format="archive", archive_compression=compression)
    path = checkpoint.save(tmp_path / "saved", metadata={"step": 12})
    caught = 0
    for offset in range(path.stat().st_size):
        flip_bit(path, offset)
        caught += is_caught_or_harmless(path, box)
        flip_bit(path, offset)
    assert caught > path.stat().st_size / 2  # the rest are ZIP's dates and repeated fields


def test_every_flipped_byte_of_a_manifest_is_caught(tmp_path, box, flip_bit):
    file = Checkpoint(it=box(WEIGHTS)).save(tmp_path, metadata={"step": 12}) / "manifest.json"
    for offset in range(file.stat().st_size):
        flip_bit(file, offset)
        assert is_caught_or_harmless(tmp_path, box)
        flip_bit(file, offset)


def test_a_reformatted_manifest_is_still_good(tmp_path):
    file = Checkpoint(it=1).save(tmp_path, metadata={"note": "é"}) / "manifest.json"
    text = json.dumps(json.loads(file.read_text()), indent=4, sort_keys=True, ensure_ascii=False)
    file.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert Checkpoint.read_component(tmp_path, "it") == 1


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda file: os.truncate(file, 40), "has 40 bytes"),
        (lambda file: file.write_bytes(file.read_bytes() + b"\0"), "were saved"),
        (lambda file: file.unlink(), "is missing"),
    ],
)
def test_a_truncated_or_missing_file_is_named(tmp_path, box, harm, message):
    Checkpoint(first=box(1), it=box(WEIGHTS)).save(tmp_path)
    harm(next(tmp_path.glob("*/*-it/*")))
    with pytest.raises(DamagedCheckpointError, match=rf"state\.safetensors.*{message}"):
        Checkpoint(first=(first := box(0)), it=box()).load(tmp_path)
    assert first.state == 0
    with pytest.raises(DamagedCheckpointError):
        Checkpoint.verify(tmp_path)


def test_a_truncated_archive_is_damaged_and_not_merely_foreign(tmp_path):
    path = Checkpoint(it=WEIGHTS).save(tmp_path / "saved", format="archive")
    os.truncate(path, 200)
    assert not Checkpoint.is_checkpoint(path)
    with pytest.raises(DamagedCheckpointError):
        Checkpoint.verify(path)


@pytest.mark.parametrize("outside", ["../other", "/other", "a/../../other", "..\\other", "C:other"])
@pytest.mark.parametrize("field", ["path", "files", "empty_directories"])
def test_a_manifest_that_points_outside_is_refused(tmp_path, rewrite_manifest, outside, field):
    Checkpoint(it=1).save(tmp_path)
    value = outside if field == "path" else [outside]
    rewrite_manifest(tmp_path, lambda old: old["components"]["it"].update({field: value}))
    with pytest.raises(CheckpointError, match="points outside"):
        Checkpoint.manifest(tmp_path)


@pytest.mark.parametrize("pattern", ["*/*/value.json", "*/0000-it", "components-*"])
def test_a_link_out_of_the_directory_is_refused(tmp_path, pattern):
    path = Checkpoint(it=1).save(tmp_path / "saved")
    inside = next(path.glob(pattern))
    inside.symlink_to(inside.rename(tmp_path / "elsewhere"))
    for _ in range(2):
        with pytest.raises(CheckpointError, match="points outside itself"):
            Checkpoint.read_component(path, "it")


def test_an_archive_entry_that_points_outside_is_refused(tmp_path):
    path = Checkpoint(it=1).save(tmp_path / "saved", format="archive")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("../other", "")
    with pytest.raises(CheckpointError, match="points outside the archive"):
        Checkpoint.manifest(path)


def test_an_archive_past_the_size_limit_is_refused_and_never_written(tmp_path, monkeypatch):
    checkpoint = Checkpoint(it=np.zeros(10**6), format="archive", archive_compression="deflate")
    assert checkpoint.save(tmp_path / "packed").stat().st_size < 20_000
    monkeypatch.setattr(containers, "FREE_EXPANSION_BYTES", 10**6)
    with pytest.raises(CheckpointError, match="would unpack to more than"):
        checkpoint.load(tmp_path / "packed")
    assert checkpoint.load(checkpoint.save(tmp_path / "stored")).loaded == {"it"}


def test_a_manifest_past_the_size_limit_is_refused(tmp_path):
    os.truncate(Checkpoint().save(tmp_path) / "manifest.json", manifest.MAX_MANIFEST_BYTES + 1)
    with pytest.raises(CheckpointError, match="is over 64 MiB"):
        Checkpoint.manifest(tmp_path)


def test_a_header_cannot_claim_more_memory_than_its_file(tmp_path, box, rewrite_manifest):
    Checkpoint(it=box(WEIGHTS)).save(tmp_path)
    header = json.dumps({"value": {"dtype": "U8", "shape": [2**50], "data_offsets": [0, 2**50]}})
    data = len(header).to_bytes(8, "little") + header.encode()
    next(tmp_path.rglob("*.safetensors")).write_bytes(data)
    files = {"state.safetensors": {"bytes": len(data), "xxh3": xxhash.xxh3_128_hexdigest(data)}}
    rewrite_manifest(tmp_path, lambda old: old["components"]["it"].update(files=files))
    with pytest.raises(DamagedCheckpointError, match="does not fit"):
        Checkpoint.read_component(tmp_path, "it")
