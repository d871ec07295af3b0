"""Save and load a policy, its Adam state and the global generators, beside TorchRL.

    python benchmarks/checkpoints.py [--shapes small deep large] [--directory DIR]

Both libraries run with their defaults, so only Sealegs computes checksums and calls fsync. The
contenders take turns, every save goes to a new path, and the table gives medians.
"""

import argparse
import os
import shutil
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import torch
import torchrl.checkpoint

import sealegs.checkpoint

SHAPES = {  # layers, width, repeats
    "small": (3, 64, 60),
    "deep": (200, 64, 9),
    "large": (8, 2048, 5),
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


def plain_write(path: Path, tensors: list[torch.Tensor]) -> None:
    with path.open("wb") as file:
        for tensor in tensors:
            file.write(tensor.numpy().data)
        file.flush()
        os.fsync(file.fileno())


def measure(layers: int, width: int, repeats: int, root: Path) -> tuple[int, dict[str, float]]:
    source, target = trained(layers, width), trained(layers, width)
    samples = defaultdict(list)

    def timed(label: str, call, *arguments) -> None:
        os.sync()  # nobody pays for another's unwritten pages
        start = time.perf_counter()
        call(*arguments)
        samples[label].append(time.perf_counter() - start)

    for _ in range(repeats + 1):
        for name, library in LIBRARIES.items():
            path, rng = root / name, library.GlobalRNGState()
            timed(f"{name} save", library.Checkpoint(**source, rng=rng).save, path)
            for tensor in tensors_of(target):
                tensor.zero_()
            timed(f"{name} load", library.Checkpoint(**target, rng=rng).load, path)
            assert all(map(torch.equal, tensors_of(source), tensors_of(target)))
            shutil.rmtree(path)
        timed("write + fsync", plain_write, root / "plain", tensors_of(source))
        (root / "plain").unlink()
    size = sum(tensor.nbytes for tensor in tensors_of(source))
    return size, {label: 1000 * statistics.median(times[1:]) for label, times in samples.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--directory", help="where to write; by default the temporary directory")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    columns = ["TorchRL save", "Sealegs save", "write + fsync", "TorchRL load", "Sealegs load"]
    print("| Milliseconds |", " | ".join(columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for shape in arguments.shapes:
        layers, width, repeats = SHAPES[shape]
        with tempfile.TemporaryDirectory(dir=arguments.directory) as root:
            size, medians = measure(layers, width, repeats, Path(root))
        figures = " | ".join(f"{medians[column]:.1f}" for column in columns)
        print(f"| {layers} layers of {width}, {size / 1e6:.1f} MB | {figures} |", flush=True)


if __name__ == "__main__":
    main()
