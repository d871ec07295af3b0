import gzip
import json
import re

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from synthetic_runs import trace_of, write_run

from sealegs.errors import InputError
from sealegs.records.layout import RunPaths
from sealegs.records.reading import read_columns, read_rows, read_trace

TRACE = trace_of([("a", np.arange(6000) / 7), ("日本", np.ones(6000))])
COLUMNS = {"step": pl.Int64(), "reward": pl.Float64()}


@pytest.mark.parametrize("compress", [False, True])
def test_a_trace_reads_back_as_written(tmp_path, compress):
    paths = RunPaths.in_directory(write_run(tmp_path, TRACE, compress=compress))
    assert paths.trace.name.endswith(".gz") == compress
    assert RunPaths.of_trace(paths.trace) == paths
    assert_frame_equal(read_trace(paths.trace), TRACE, check_dtypes=False)


def test_a_new_run_takes_the_name_that_compress_asks_for(tmp_path):
    assert RunPaths.in_directory(tmp_path).trace.name == "traces.jsonl"
    assert RunPaths.in_directory(tmp_path, compress=True).trace.name == "traces.jsonl.gz"


def test_a_cut_last_line_is_ignored_with_a_notice(tmp_path, caplog):
    path = write_run(tmp_path, TRACE) / "traces.jsonl"
    path.write_bytes(path.read_bytes()[:-20])
    assert len(read_trace(path)) == len(TRACE) - 1
    assert "cut short" in caplog.text


def test_a_compressed_trace_cut_anywhere_gives_its_whole_rows(tmp_path, caplog):
    first, second = (gzip.compress(TRACE[i : i + 3].write_ndjson().encode()) for i in (0, 3))
    path = tmp_path / "traces.jsonl.gz"
    for kept in range(1, len(second)):
        caplog.clear()
        path.write_bytes(first + second[:kept])
        steps = read_columns(path, COLUMNS)["step"].to_list()
        assert steps[:3] == [0, 1, 2]
        assert steps == list(range(len(steps)))
        assert "cut short" in caplog.text


@pytest.mark.parametrize(
    "damage", [b'{"step": 3, "rew', b"\0\0\0", b"[3]", b'{"step": 3, "reward": "high"}', b"\xff"]
)
def test_damage_names_the_file_and_the_line(tmp_path, damage):
    path = tmp_path / "traces.jsonl"
    path.write_bytes(b'{"step": 1}\n\n{"step": 2}\n' + damage + b'\n{"step": 4}\n')
    with pytest.raises(InputError, match=re.escape(f"{path}:4: ")):
        read_columns(path, COLUMNS)


def test_damaged_compressed_data_is_an_error(tmp_path):
    path = write_run(tmp_path, TRACE, compress=True) / "traces.jsonl.gz"
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0xFF
    path.write_bytes(data)
    with pytest.raises(InputError, match=r"traces\.jsonl\.gz:\d+: "):
        read_trace(path)


def test_rows_as_other_programs_write_them_are_read(tmp_path, caplog):
    rows = [{"step": 0.0, "reward": 1, "loss": float("nan")}, {"step": 1, "reward": 0.5}]
    path = tmp_path / "other.jsonl"
    path.write_text("\r\n\r\n".join(map(json.dumps, rows)), encoding="utf-8-sig")
    assert read_columns(path, COLUMNS).rows() == [(0, 1.0), (1, 0.5)]
    assert not caplog.text


def test_a_measure_that_appears_late_is_kept(tmp_path):
    path = tmp_path / "updates.jsonl"
    assert read_rows(path).is_empty()
    path.write_text('{"step": 1, "rank": null}\n' * 500 + '{"step": 2, "rank": 2.5, "kl": 1}\n')
    assert read_rows(path).row(-1) == (2, 2.5, 1)
