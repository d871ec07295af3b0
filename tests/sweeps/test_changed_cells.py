"""A worker serves many cells, and each of them records the inputs that it depends on."""

from pathlib import Path

import pytest
from commands import invoke
from projects import simulator, world_of, write

import sealegs
from sealegs.errors import InputError

CACHED = "import functools\n@functools.cache\ndef load(): return float(np.loadtxt('series.csv'))"
SWEEP = {
    "base": {
        "env": {"id": "shop:Shop"},
        "algorithm": {"name": "random"},
        "rollout": {"total_steps": 8},
    },
    "families": {"old": None, "new": None},
    "seeds": [0, 1],
    "output_dir": "out",
}


def run(**options):
    return sealegs.run(SWEEP, workers=1, report=False, **options)


def test_cells_share_a_world_until_an_input_changes_and_a_damaged_one_is_rebuilt(
    tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    source = simulator(CACHED, step="import consts; self.price = consts.TAX + load()")
    write({"shop.py": source, "series.csv": "1.25", "consts.py": "TAX = 0"})
    run()
    assert len({world_of(x) for x in Path("out").glob("*-seed*")}) == 1

    trace = Path("out/new-seed1/traces.jsonl")
    whole = trace.read_bytes()
    trace.unlink()
    assert invoke("status", "out", "--pending") == "new-seed1\n"
    assert run().cells["was_finished"].to_list() == [True, True, True, False]
    assert trace.read_bytes() == whole

    write({"series.csv": "3.75", "consts.py": "TAX = 0.5"})
    with pytest.raises(InputError, match=r"changed: consts, series\.csv"):
        run(cells="new-seed1")
    run(cells="new", overwrite=True)
    differences = world_of("out/old-seed1").differences(world_of("out/new-seed1"))
    assert differences == ["consts", "series.csv"]
