"""Time the report: writing it, and opening it in Chromium.

    python benchmarks/report.py write runs/demo
    python benchmarks/report.py large [--steps 10000000] [--directory DIR]

`large` makes 12 families of 20 seeds, as window-level traces with 20 shifts, a learner's measures
and contexts. With --directory they are kept, and written only if they are absent.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import sealegs

sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "support"))

FAMILIES, SEEDS, SEGMENTS, WINDOW = 12, 20, 21, 10_000
MEASURES = [
    *("policy_loss", "value_loss", "entropy", "kl", "clip_share", "explained_variance"),
    *(
        f"{measure}/{tower}/{layer}"
        for measure in ("weight_norm", "distance_from_init", "saturated_share", "effective_rank")
        for tower in ("actor", "critic")
        for layer in range(2)
    ),
]


def write_run(root: Path, index: int, seed: int, steps: int) -> None:
    family = f"ppo-learning_rate={(1e-4, 3e-4, 1e-3, 3e-3)[index % 4]}-epochs={2 << index // 4}"
    name, random = f"{family}-seed{seed}", np.random.default_rng([index, seed])
    step = np.arange(0, steps, WINDOW)
    segment, into = np.divmod(step * SEGMENTS / steps, 1)
    segment = segment.astype(int)
    speed = (2 + index + segment * (index % 3) / 2) * random.uniform(0.7, 1.3)
    returns = 500 * (1 - np.exp(-speed * into))[:, None] + random.normal(0, 40, (len(step), 20))
    ends = np.tile(np.arange(1, 21) * WINDOW // 20 - 1, (len(step), 1))
    trace = pl.DataFrame(
        {
            "step": step,
            "steps": WINDOW,
            "regime_id": pl.Series(["calm", "storm", "heavy"]).gather(segment % 3),
            "reward_sum": returns.sum(axis=1),
            "reward_spread": 1.0,
            "episode_ends": ends,
            "episode_lengths": np.full_like(ends, WINDOW // 20),
            "episode_returns": returns.round(1),
        }
    )
    updates = {name: random.normal(index + into, 0.3).astype("f4") for name in MEASURES}
    updates |= {"step": step + WINDOW, "context": np.where(into < 0.05, segment - 1, segment) % 3}
    header = {"name": name, "seed": seed, "algorithm_id": family, "format_version": 1}
    (root / name).mkdir(parents=True)
    first = json.dumps(trace.row(0, named=True) | {"run": header})
    (root / name / "traces.jsonl").write_text(f"{first}\n{trace[1:].write_ndjson()}")
    pl.DataFrame(updates).write_ndjson(root / name / "updates.jsonl")


def write(source: Path, page: Path) -> None:
    start = time.perf_counter()
    study = sealegs.aggregate(source)
    scored = time.perf_counter()
    study.write_report(page)
    print(f"reading and scoring {scored - start:6.2f} s")
    print(f"writing the report  {time.perf_counter() - scored:6.2f} s")
    print(f"the page            {page.stat().st_size / 1e6:6.2f} MB")


def browse(page: Path, scratch: Path) -> None:
    """Seconds from the start of loading until the first screens are drawn, and for two clicks."""
    from browser import chromium, open_page, settle

    with chromium(scratch) as browser:
        browser.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
        open_page(browser, page, 1280, 1400)
        assert browser.find_elements("css selector", "#lifetime .mark-line path")
        seconds = browser.execute_script("return performance.now()") / 1000
        metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
        busy = next(each["value"] for each in metrics if each["name"] == "TaskDuration")
        print(f"usable after        {seconds:6.2f} s ({busy:.2f} s of the page's thread)")
        for action, button in (
            ("hiding a family", ".legend button"),
            ("showing all seeds", ".seeds button:nth-child(3)"),
        ):
            start = time.perf_counter()
            browser.execute_script(f"document.querySelector('#lifetime {button}').click()")
            settle(browser)
            print(f"{action:20}{time.perf_counter() - start:6.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("case", choices=["write", "large"])
    parser.add_argument("source", nargs="?", type=Path, default=Path("runs/demo"))
    parser.add_argument("--steps", type=int, default=10_000_000)
    parser.add_argument("--directory", type=Path)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        if options.case == "write":
            write(options.source, Path(scratch, "report.html"))
            return
        root = (options.directory or Path(scratch)).absolute() / str(options.steps)
        if not root.exists():
            for index, seed in np.ndindex(FAMILIES, SEEDS):
                write_run(root, index, seed, options.steps)
        write(root, page := root.with_suffix(".html"))
        browse(page, Path(scratch))


if __name__ == "__main__":
    main()
