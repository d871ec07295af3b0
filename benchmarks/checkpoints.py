"""Save and load a policy, its Adam state and the global generators, beside TorchRL.

    python benchmarks/checkpoints.py [--shapes small deep large] [--fresh] [--directory DIR]

Both libraries run with their defaults, so only Sealegs computes checksums and calls fsync. The
contenders take turns, every save goes to a new path, and the table gives medians. With --fresh,
every turn has a new process, as a resumed run has, and cannot reuse an earlier turn's memory.
"""

import argparse
import multiprocessing
import os
import shutil
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path

import torch
import torchrl.checkpoint

import sealegs.checkpoint

SHAPES = {  # layers, width, repeats
    "small": (3, 64, 60),
    "deep": (200, 64, 9),
    "large": (8, 2048, 7),
}
LIBRARIES = {"TorchRL": torchrl.checkpoint, "Sealegs": sealegs.checkpoint}


def trained(layers: int, width: int) -> dict:
    policy = torch.nn.Sequential(*(torch.nn.Linear(width, width) for _ in range(layers)))
    optimizer = torch.optim.Adam(policy.parameters())
    policy(torch.ones(1, width)).sum().backward()
    optimizer.step()
    optimizer.zero_grad()
    return {"policy": policy, "optimizer": optimizer}


def tensors_of(parts: dict) -> list[torch.Tensor]:
    moments = [each for state in parts["optimizer"].state.values() for each in state.values()]
    return [*parts["policy"].state_dict().values(), *moments]


@cache
def learners(layers: int, width: int) -> tuple[dict, dict]:
    torch.set_num_threads(1)
    return trained(layers, width), trained(layers, width)


def milliseconds(call, *arguments) -> float:
    os.sync()  # nobody pays for another's unwritten pages
    start = time.perf_counter()
    call(*arguments)
    return 1000 * (time.perf_counter() - start)


def save_and_load(name: str, layers: int, width: int, path: Path) -> dict[str, float]:
    library, (source, target) = LIBRARIES[name], learners(layers, width)
    rng = library.GlobalRNGState()
    save = milliseconds(library.Checkpoint(**source, rng=rng).save, path)
    for tensor in tensors_of(target):
        tensor.zero_()
    load = milliseconds(library.Checkpoint(**target, rng=rng).load, path)
    assert all(map(torch.equal, tensors_of(source), tensors_of(target)))
    shutil.rmtree(path)
    return {f"{name} save": save, f"{name} load": load}


def plain_write(name: str, layers: int, width: int, path: Path) -> dict[str, float]:
    tensors = tensors_of(learners(layers, width)[0])

    def write() -> None:
        with path.open("wb") as file:
            for tensor in tensors:
                file.write(tensor.numpy().data)
            file.flush()
            os.fsync(file.fileno())

    figures = {name: milliseconds(write), "MB": path.stat().st_size / 1e6}
    path.unlink()
    return figures


def measure(layers: int, width: int, repeats: int, root: Path, fresh: bool) -> dict[str, float]:
    turns = dict.fromkeys(LIBRARIES, save_and_load) | {"write + fsync": plain_write}
    samples = defaultdict(list)
    with ExitStack() as stack:
        # A process each: in a shared one, each would reuse the memory that the other had paged in.
        fork = multiprocessing.get_context("fork")
        pool = partial(fork.Pool, 1, maxtasksperchild=1 if fresh else None)
        workers = {name: stack.enter_context(pool()) for name in turns}
        for _ in range(1 + repeats):
            for name, turn in turns.items():
                figures = workers[name].apply(turn, (name, layers, width, root / "saved"))
                for label, figure in figures.items():
                    samples[label].append(figure)
    return {label: statistics.median(figures[1:]) for label, figures in samples.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--directory", help="where to write; by default the temporary directory")
    parser.add_argument("--fresh", action="store_true", help="a new process for every turn")
    arguments = parser.parse_args()
    trained(1, 1)  # the first optimizer imports much of PyTorch; the workers inherit that
    columns = ["TorchRL save", "Sealegs save", "write + fsync", "TorchRL load", "Sealegs load"]
    print("| Milliseconds |", " | ".join(columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for shape in arguments.shapes:
        layers, width, repeats = SHAPES[shape]
        with tempfile.TemporaryDirectory(dir=arguments.directory) as root:
            medians = measure(layers, width, repeats, Path(root), arguments.fresh)
        figures = " | ".join(f"{medians[column]:.1f}" for column in columns)
        print(f"| {layers} layers of {width}, {medians['MB']:.1f} MB | {figures} |", flush=True)


if __name__ == "__main__":
    main()
