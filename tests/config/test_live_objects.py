import os
import subprocess
import sys

from experiments import experiment, train
from gymnasium import spaces

from sealegs.config import get_instance_cfg
from sealegs.config.values.live_objects import describe_live

SCRIPT = """
import dataclasses, functools, math
import numpy as np
from sealegs.config.values.live_objects import describe_live

@dataclasses.dataclass
class Prices:
    unit: float

def times(factor):
    def scaled(x):
        return scaled and factor * x
    return scaled

def kind(size):
    class Sized:
        def size(self):
            return size
    return Sized

values = [Prices(1), Prices(2), times(1), times(2), kind(1)(), kind(2)(), np.ones(2), np.zeros(2)]
values += [lambda x: x in {"a", "b", "c"}, lambda x: x in {"a", "b", "d"}, lambda x, m=math: x]
values += [functools.partial(times, 1), functools.partial(times, 2), set("abcd"), set("abce")]
print(*map(describe_live, values), sep="\\n")
"""


def test_objects_that_differ_read_differently_and_the_same_in_every_process():
    def described(hash_seed, script):
        environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
        command = [sys.executable, "-c", script]
        return subprocess.check_output(command, env=environment, text=True).splitlines()

    first = described("1", SCRIPT)
    assert len(set(first)) == len(first) == 15
    assert described("2", "\n\n" + SCRIPT) == first


def test_a_module_reads_by_its_weights_and_not_by_their_address():
    import torch

    def module(weight):
        layer = torch.nn.Linear(2, 1, bias=False)
        torch.nn.init.constant_(layer.weight, weight)
        return layer

    one, same, other = map(describe_live, [module(1), module(1), module(2)])
    assert one == same != other


def test_a_dict_space_in_kwargs_reaches_its_factory_as_a_space():
    space = spaces.Dict(seen=spaces.Box(-9, 9, (2,)))
    kwargs = {"func": lambda x: {"seen": x}, "observation_space": space}
    wrappers = [{"id": "TransformObservation", "kwargs": kwargs}]
    assert train(experiment({"id": "worlds:Gauge", "wrappers": wrappers}, steps=8)).steps == 8
    assert get_instance_cfg(object, space=space).space is space
