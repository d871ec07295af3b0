"""A stored run is reused only if the code and the files behind it are the same."""

import importlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from experiments import StopAt, experiment, train
from projects import simulator, unload, world_of, write

from sealegs.errors import InputError

DATA = {"series.csv": "1.25\n"}
READ = "self.price = float(Path('series.csv').read_text())"
POLARS = "import polars as pl\nfirst = lambda path: pl.read_csv(path, has_header=False).item()\n"
CONSTS = {"consts.py": "PRICE = 1.25\n"}

# Each is the simulator's source, and its other files. The last of those holds the price.
CASES = {
    "a constant": (simulator("from consts import PRICE", "self.price = PRICE"), CONSTS),
    "an import in step": (simulator(step="import consts; self.price = consts.PRICE"), CONSTS),
    "a package": (
        simulator("from lab import prices", "self.price = prices.PRICE"),
        {
            "lab/__init__.py": "",
            "lab/prices.py": "from .base import *",
            "lab/base.py": "PRICE=1.25",
        },
    ),
    "a module by a computed name": (
        simulator(
            "import importlib",
            reset="self.price = importlib.import_module('STSNOC'[::-1].lower()).PRICE",
        ),
        CONSTS,
    ),
    "a file run as code": (
        simulator("import runpy", "self.price = runpy.run_path('consts' + '.py')['PRICE']"),
        CONSTS,
    ),
    "a read at import": (simulator("PRICE = np.loadtxt('series.csv')", "self.price = PRICE"), DATA),
    "a read in the constructor": (simulator(init=READ), DATA),
    "a read in reset": (simulator(reset=READ), DATA),
    "a read in step": (simulator(step=READ), DATA),
    "polars, by a literal": (simulator(POLARS, "self.price = first('series.csv')"), DATA),
    "polars, beside the module": (
        simulator(POLARS, step="self.price = first(Path(__file__).parent / 'a' / 'series.csv')"),
        {"a/series.csv": "1.25\n"},
    ),
    "polars, from kwargs": (
        simulator(POLARS, "self.price = first(kwargs['path'])"),
        {"given.csv": "1.25\n"},
    ),
    "polars, by a name in kwargs": (
        simulator(POLARS, "self.price = first(f'sites/{kwargs[\"site\"]}.csv')"),
        {"sites/berlin.csv": "1.25\n"},
    ),
    "a shell command": (
        simulator("import os", "self.price = os.popen('cat <series.csv').read()"),
        DATA,
    ),
    "another program": (
        simulator(
            "import subprocess", "self.price = subprocess.check_output(['cat', 'series.csv'])"
        ),
        DATA,
    ),
}


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    unload(tmp_path)


def run(output_dir="out", *, steps=8, kwargs=None, fields=None, anew=True, **options):
    if anew:
        unload()
    kwargs = kwargs or {"path": "given.csv", "site": "berlin"}
    document = experiment("shop:Shop", kwargs, steps=steps, run=fields or {})
    return train(document, output_dir, **options)


def edit(name, old="1.25", new="3.75"):
    write({name: Path(name).read_text().replace(old, new)})


@pytest.mark.parametrize("case", CASES)
def test_a_changed_input_is_refused_and_is_another_world(case):
    source, files = CASES[case]
    write({"shop.py": source, "unrelated.csv": "1.25", **files})
    assert run().trace["reward"][0] == 1.25
    edit("unrelated.csv")
    assert run().was_finished

    edit(changed := list(files)[-1])
    name = changed.removesuffix(".py").replace("/", ".") if changed.endswith(".py") else changed
    for steps in (8, 16):
        with pytest.raises(InputError, match=f"since changed: {name}"):
            run(steps=steps)
    assert run("new").trace["reward"][0] == 3.75
    assert world_of("out/run").differences(world_of("new/run")) in ([name], [changed])

    edit(changed, "3.75", "1.25")
    assert run(steps=16).steps == 16


def test_comments_docstrings_and_the_main_block_are_no_change():
    source, _ = CASES["a constant"]
    write({"shop.py": source, **CONSTS})
    run()
    documented = source.replace("action):\n", 'action):\n        """One day."""  # of trade\n')
    write({"shop.py": f'"""A shop."""\n{documented}\nif __name__ == "__main__":\n    Shop()\n'})
    write({"consts.py": "# In euros.\n\nPRICE   =   1.25\n'''Per unit.'''\n"})
    assert run().was_finished
    run("new")
    assert world_of("out/run").differences(world_of("new/run")) == []


@pytest.mark.parametrize(
    "source",
    [
        simulator(step="open('log.csv', 'a').write('1'); Path('log.csv').read_text()"),
        simulator(init="Path('log.csv').read_text()", close="open('log.csv', 'a').write('1')"),
        simulator("import polars as pl", step="pl.DataFrame([str(self)]).write_csv('log.csv')"),
        simulator("import os", step="os.system('echo 1 >> log.csv'); Path('log.csv').read_text()"),
    ],
    ids=["python", "on closing", "polars", "another program"],
)
def test_a_file_that_the_simulator_writes_is_no_input(source):
    write({"shop.py": source, "log.csv": "0"})
    run(kwargs={"log": "log.csv"})
    write({"log.csv": "something else"})
    assert run(kwargs={"log": "log.csv"}).was_finished


CACHES = {
    "lru_cache": "import functools\n@functools.cache\ndef load(x): return np.loadtxt(x)",
    "dict": "SEEN = {}\ndef load(x):\n if x not in SEEN: SEEN[x] = np.loadtxt(x)\n return SEEN[x]",
    "global": "X = None\ndef load(x):\n global X\n X = X or float(np.loadtxt(x))\n return X",
}


@pytest.mark.parametrize("cache", CACHES)
def test_a_file_that_an_earlier_run_cached_is_an_input(cache):
    write({"shop.py": simulator(CACHES[cache], reset="self.price = load('series.csv')"), **DATA})
    run("first")
    run(anew=False)
    edit("series.csv")
    with pytest.raises(InputError, match=r"series\.csv"):
        run()


def test_a_file_that_only_an_earlier_run_read_is_no_input():
    write(
        {"shop.py": simulator(init="np.loadtxt(kwargs['x'] + '.csv')"), "a.csv": "1", "b.csv": "2"}
    )
    run("first", kwargs={"x": "a"})
    assert list(run(kwargs={"x": "b"}, anew=False).summary["inputs"]["files"]) == ["b.csv"]


def test_a_run_on_a_module_that_was_edited_after_its_import_is_not_taken_for_the_new_code(caplog):
    write({"shop.py": CASES["a constant"][0], **CONSTS})
    run()
    edit("consts.py")
    assert run(overwrite=True, anew=False).trace["reward"][0] == 1.25
    assert "Restart Python" in caplog.text
    with pytest.raises(InputError, match="consts"):
        run()
    importlib.reload(sys.modules["consts"])
    assert run(overwrite=True, anew=False).trace["reward"][0] == 3.75
    assert run().was_finished


@pytest.mark.parametrize("place", ["init", "reset"])
def test_a_file_added_to_a_folder_that_is_read_is_a_change(place):
    total = "self.price = sum(np.loadtxt(x) for x in Path('days').glob('*.csv'))"
    write({"shop.py": simulator(**{place: total}), "days/1.csv": "1"})
    run()
    write({"days/2.csv": "2"})
    with pytest.raises(InputError, match="days/"):
        run()


def test_a_file_that_now_exists_is_a_change():
    write({"shop.py": simulator(init=f"if Path('series.csv').exists(): {READ}")})
    run()
    write(DATA)
    with pytest.raises(InputError, match=r"series\.csv"):
        run()


def test_inputs_can_be_declared_and_ignored():
    write({"shop.py": simulator(init=READ), "model/a.bin": "1.25", **DATA})
    fields = {"inputs": ["model"], "ignored_inputs": ["*.csv"]}
    run(fields=fields)
    edit("series.csv")
    assert run(fields=fields).was_finished
    write({"model/b.bin": ""})
    with pytest.raises(InputError, match=r"changed: model/\*\*\."):
        run(fields=fields)
    Path("model/b.bin").unlink()
    edit("model/a.bin")
    with pytest.raises(InputError, match=r"changed: model/a\.bin\."):
        run(fields=fields)
    with pytest.raises(InputError, match=r"run\.inputs.*no file matches"):
        run(fields={"inputs": ["modle"]})


def test_a_file_that_the_simulator_consumes_is_no_input():
    write({"shop.py": simulator(reset=f"{READ}; Path('series.csv').unlink()"), **DATA})
    run()
    assert run().was_finished


def test_a_run_that_was_killed_before_its_first_write_was_saved_starts_again():
    class Snapshot(StopAt):
        def on_due(self, trainer):
            shutil.copytree("out", "killed")

    write(
        {
            "shop.py": simulator(
                step="open(self.log, 'a').write('1')", init="self.log = kwargs['log']"
            ),
            "log.csv": "0",
        }
    )
    run(kwargs={"log": "log.csv"}, hooks=[Snapshot(4)])
    result = run("killed", kwargs={"log": "log.csv"})
    assert result.trace["step"].to_list() == list(range(8))
    assert (result.summary["inputs"]["files"], result.summary["inputs"]["mixed"]) == ({}, [])


def test_the_compilation_cache_is_no_input():
    write({"shop.py": simulator("import jax", step="self.price = jax.jit(lambda: 1.25)()")})
    for place in ("first", "second"):
        inputs = run(place, steps=2).summary["inputs"]
        assert (inputs["files"], inputs["outputs"]) == ({}, [])


def test_a_file_of_credentials_is_no_input():
    write({"shop.py": simulator(init="Path('api_token.txt').read_text()"), "api_token.txt": "1.25"})
    assert run().summary["inputs"]["files"] == {}


def test_a_resumed_run_keeps_the_inputs_of_its_earlier_steps():
    source = simulator(reset=READ) + "    state_dict = lambda self: {}\n"
    write({"shop.py": source + "    load_state_dict = lambda self, state: None\n", **DATA})
    run(hooks=[StopAt(4)])
    run()
    edit("series.csv")
    with pytest.raises(InputError, match=r"series\.csv"):
        run()


def test_a_run_that_goes_on_after_a_change_is_mixed():
    write({"shop.py": simulator(init="np.loadtxt('series.csv')"), **DATA})
    run()
    edit("series.csv")
    run(steps=16, allow_code_change=True)
    run(steps=24)
    run("new")
    assert world_of("out/run").mixed == ("series.csv",)
    assert world_of("out/run").differences(world_of("new/run")) == ["series.csv"]


def test_a_run_whose_file_is_edited_as_it_reads_it_is_mixed():
    class Edit(StopAt):
        def on_due(self, trainer):
            edit("series.csv")

    write({"shop.py": simulator(step=READ), **DATA})
    assert set(run(hooks=[Edit(4)]).trace["reward"]) == {1.25, 3.75}
    assert world_of("out/run").mixed == ("series.csv",)


def test_the_learners_code_counts_for_a_rerun_and_not_for_the_world():
    def run_rule(place):
        unload()
        rule = {"name": "scripted", "params": {"rule": "rule:act"}}
        return train(experiment("shop:Shop", None, rule, steps=8), place)

    rule = "import consts\ndef act(observation):\n    return int(consts.PRICE > 2)"
    write({"shop.py": simulator(), "rule.py": rule, **CONSTS})
    run_rule("out")
    edit("consts.py")
    with pytest.raises(InputError, match="changed: consts"):
        run_rule("out")
    run_rule("new")
    assert world_of("out/run").differences(world_of("new/run")) == []


def test_a_single_checkpoint_file_is_checked_too():
    write({"shop.py": simulator(step=READ), **DATA})
    run(None, save_trainer_file="saved")
    edit("series.csv")
    with pytest.raises(InputError, match=r"series\.csv"):
        run(None, steps=16, save_trainer_file="saved")


def test_a_project_can_be_moved(monkeypatch):
    source = simulator(reset="np.loadtxt(Path(__file__).parent / 'series.csv')")
    write({"here/shop.py": source, "here/series.csv": "1"})
    monkeypatch.syspath_prepend("here")
    run()
    shutil.move("here", "there")
    monkeypatch.syspath_prepend("there")
    assert run().was_finished


def test_a_run_with_only_whole_file_hashes_is_checked_by_those_and_extends():
    write({"shop.py": CASES["a constant"][0], **CONSTS})
    summary = run().paths.summary
    stored = json.loads(summary.read_text())
    summary.write_text(json.dumps({k: x for k, x in stored.items() if k not in ("inputs", "rows")}))
    assert run().was_finished
    edit("shop.py", "price = 0", "price = 1")
    with pytest.raises(InputError, match="changed: shop"):
        run()
    run("new")
    assert world_of("out/run").differences(world_of("new/run")) == ["shop"]
    edit("shop.py", "price = 1", "price = 0")
    assert "consts" in run(steps=16).summary["inputs"]["modules"]


NOTEBOOK = """
import importlib
import polars as pl
import shop  # before Sealegs can see what it reads
import sealegs
from sealegs.errors import InputError

def show(env):
    run = {"seed": 0, "output_dir": "out", "name": env[0]}
    try:
        result = sealegs.run({"env": {"id": env}, "algorithm": {"name": "random"}, "run": run})
        print("reused" if result.was_finished else "trained")
    except InputError as error:
        print(str(error).partition("since changed: ")[2].partition(". ")[0])

table, built = pl.DataFrame({"price": [1.0]}), []

def make():
    built.append(1)
    env = shop.Shop()
    env.price = table.item()
    return env

show("__main__:make")

def make():
    "A shop."
    built.append(1)  # which counts them
    env = shop.Shop()
    env.price = table.item()
    return env

show("__main__:make")
with sealegs.Trainer({"env": {"id": "__main__:make"}, "algorithm": {"name": "random"}}):
    table = pl.DataFrame({"price": [2.0]})
show("__main__:make")

show("shop:Shop")
open("series.csv", "w").write("3.75")
importlib.reload(shop)
show("shop:Shop")
"""


def test_a_notebook_is_checked_by_its_definitions_their_values_and_earlier_imports(
    command_environment,
):
    write({"shop.py": CASES["a read at import"][0], **DATA})
    done = subprocess.run(
        [sys.executable, "-"],
        input=NOTEBOOK,
        env=command_environment,
        capture_output=True,
        text=True,
        check=False,
    )
    wanted = ["trained", "reused", "__main__.make", "trained", "series.csv"]
    assert done.stdout.splitlines() == wanted, done.stderr
