"""A value that a script assigns in the simulator's module is an input of the run."""

import importlib
import shutil
import sys

import pytest
from experiments import StopAt, experiment, train
from projects import simulator, unload, world_of, write

import sealegs
from sealegs.errors import InputError

SETTER = "PRICE = 1\ndef set_price(x):\n global PRICE\n PRICE = x"
OBJECT = "class Config:\n def __init__(self): self.price = 1\nCONFIG = Config()"
# The top of the module, the price, and what the script does.
ASSIGNMENTS = {
    "a constant": ("PRICE = 1", "PRICE", "shop.PRICE = 3"),
    "a class attribute": ("", "getattr(self, 'cost', 1)", "shop.Shop.cost = 3"),
    "another class": ("class Costs:\n unit = 1", "Costs.unit", "shop.Costs.unit = 3"),
    "a key": ("COSTS = {'unit': 1}", "COSTS['unit']", "shop.COSTS['unit'] = 3"),
    "an array": ("COSTS = np.ones(4)", "COSTS[0]", "shop.COSTS[0] = 3"),
    "a field": (OBJECT, "CONFIG.price", "shop.CONFIG.price = 3"),
    "a function": ("def cost(): return 1", "cost()", "shop.cost = lambda: 3"),
    "a setter": (SETTER, "PRICE", "shop.set_price(3)"),
    "another module": ("import consts", "consts.PRICE", "shop.consts.PRICE = 3"),
}
# The top of the module, and what each step does.
STATES = {
    "a counter": ("N = 0\ndef count():\n global N\n N += 1", "count()"),
    "a class counter": ("", "Shop.n = getattr(Shop, 'n', 0) + 1"),
    "a cache": ("CACHE = {}", "CACHE.setdefault('x', 1)"),
    "a log under another name": ("LOG = []", "log = LOG; log.append(1)"),
    "the clock": ("import time\nSTART = time.time()\nEND = START + 1", "pass"),
    "a draw": ("def draw(): return np.random.default_rng().random(3)\nNOISE = draw()", "pass"),
}


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    unload(tmp_path)


def run(folder="out", **options):
    return train(experiment("shop:Shop", {}, steps=8), folder, **options)


def script(text=""):
    """Import the simulator as a new process would, and run `text`."""
    unload()
    exec(text, {"__name__": "__main__", "shop": importlib.import_module("shop")})


@pytest.mark.parametrize("case", ASSIGNMENTS)
def test_an_assignment_from_outside_is_a_change(case):
    top, price, assignment = ASSIGNMENTS[case]
    write({"shop.py": simulator(top, step=f"self.price = {price}"), "consts.py": "PRICE = 1"})
    run()
    script(assignment)
    with pytest.raises(InputError, match=r"since changed: (shop|consts)\.\w+"):
        run()
    assert run("new").trace["reward"][0] == 3
    assert world_of("out/run").differences(world_of("new/run"))
    script(assignment)
    assert run("new").was_finished
    script()
    assert run().was_finished
    with pytest.raises(InputError, match="since changed"):
        run("new")


@pytest.mark.parametrize("case", STATES)
def test_what_the_simulator_itself_changes_is_no_change(case):
    top, step = STATES[case]
    write({"shop.py": simulator(top, step=step)})
    script("shop.Shop().step(0)")
    run()
    assert run().was_finished
    run("again")
    script()
    assert run().was_finished
    assert run("again").was_finished
    assert not world_of("out/run").differences(world_of("again/run"))


def test_a_value_that_differs_by_process_can_still_be_assigned_between_runs():
    write({"shop.py": simulator(STATES["a draw"][0])})
    run()
    sys.modules["shop"].NOISE = 0
    with pytest.raises(InputError, match=r"shop\.NOISE"):
        run()


def test_a_run_that_goes_on_after_an_assignment_is_mixed():
    write({"shop.py": simulator("PRICE = 1")})
    document = experiment("shop:Shop", {}, steps=128)
    train(document, "out", hooks=[StopAt(32)])
    sys.modules["shop"].PRICE = 3
    result = train(document, "out", allow_code_change=True)
    assert result.summary["inputs"]["mixed"] == ["shop.PRICE"]


def test_a_value_from_an_ignored_file_and_the_projects_place_are_no_change(monkeypatch):
    top = "HERE = Path(__file__).parent\nSTATUS = (HERE / 'status.txt').read_text()"
    write({"a/shop.py": simulator(top), "a/status.txt": "up"})
    for folder in "ab":
        unload()
        monkeypatch.syspath_prepend(folder)
        fields = {"ignored_inputs": ["*/status.txt"]}
        result = train(experiment("shop:Shop", {}, steps=8, run=fields), "out")
        shutil.copytree("a", "b", dirs_exist_ok=True)
        write({"b/status.txt": "down"})
    assert result.was_finished


def test_a_sweep_refuses_an_assignment_that_its_workers_would_not_have():
    write({"shop.py": simulator("import time\nPRICE = 1\nSTART = time.time()")})
    script("shop.PRICE = 3")
    sweep = {"base": {"env": {"id": "shop:Shop"}, "algorithm": {"name": "random"}}}
    with pytest.raises(InputError, match=r"shop\.PRICE: has another value"):
        sealegs.run(sweep, workers=1, report=False)


def test_a_sweep_takes_an_assignment_inside_the_factory(monkeypatch):
    write({"shop.py": simulator("PRICE = 1", step="self.price = PRICE")})
    script()
    notebook = {"__name__": "__main__"}
    exec("def make():\n import shop\n shop.PRICE = 3\n return shop.Shop()", notebook)
    monkeypatch.setattr(sys.modules["__main__"], "make", notebook["make"], raising=False)
    sweep = {"base": {"env": {"id": "__main__:make"}, "algorithm": {"name": "random"}}}
    assert sealegs.run(sweep, workers=1, report=False).scores["lifetime_reward"].item() == 3
