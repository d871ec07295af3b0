"""Run directories in the documented format, with learning curves whose answers are known."""

import gzip
import json

import numpy as np
import polars as pl

from sealegs.records.layout import folder_name
from sealegs.records.windows import WindowRows

HOSTILE_LABELS = (
    *("<script>", "=1+1", "a_b&c", "日本", "[bold]x|y", "red\x1b[31m\nline"),
    *("\\input{x}%", "\"'><img src=x>", "constructor"),
)


def climb(steps, time_constant, start=0.0, level=1.0):
    """An exponential approach from `start` to `level`."""
    return level - (level - start) * np.exp(-np.arange(steps) / time_constant)


def trace_of(segments, *, name="run", num_envs=1, ended=None, origins=None, **mappings):
    """Per-step rows for `segments`, a list of (label, rewards).

    `mappings` gives `info` or `reward_components`, each as arrays by name.
    """
    rewards = np.concatenate([np.asarray(values, float) for _, values in segments])
    labels = pl.concat([pl.repeat(label, len(values), eager=True) for label, values in segments])
    ended = np.zeros(len(rewards), bool) if ended is None else np.asarray(ended, bool)
    by_copy = ended.reshape(-1, num_envs)
    columns = {
        "step": np.arange(len(rewards)),
        "run_id": name,
        "regime_id": labels,
        "regime_origin": labels.replace_strict(origins or {}, default=None, return_dtype=pl.String),
        "reward": rewards,
        "action": np.arange(len(rewards)) % 2,
        "terminated": ended,
        "truncated": False,
        "episode": (np.cumsum(by_copy, axis=0) - by_copy).ravel(),
    }
    if num_envs > 1:
        columns["env_index"] = np.arange(len(rewards)) % num_envs
    for field, values in mappings.items():
        columns[field] = pl.DataFrame(values, nan_to_null=True).to_struct()
    return pl.DataFrame(columns)


def write_run(
    root,
    trace,
    *,
    family="ppo",
    seed=0,
    task=None,
    status="finished",
    config=None,
    updates=None,
    evaluations=None,
    window_steps=None,
    compress=False,
    **header,
):
    """Write a run under `root`, and return its directory."""
    name = "-".join(filter(None, [family, task, f"seed{seed}"]))
    directory = root / folder_name(name)
    directory.mkdir(parents=True)
    run = {"name": name, "seed": seed, "task": task, "algorithm_id": family}
    steps = 0 if trace is None else len(trace)
    summary = {"format_version": 1, "status": status, "steps": steps, "total_steps": steps}
    (directory / "summary.json").write_text(json.dumps(summary))
    if trace is None:
        return directory

    defaults = {"algorithm": {"name": "ppo", "params": {"seed": seed}}, "reward": None, "run": run}
    (directory / "config.json").write_text(json.dumps(defaults | (config or {})))
    if window_steps:
        windows = WindowRows(
            window_steps, trace["env_index"].max() + 1 if "env_index" in trace else 1
        )
        trace = pl.concat([rows for rows in (windows.reduce(trace), windows.flush()) if len(rows)])
    level = "windows" if window_steps else "steps"
    first = trace.row(0, named=True) | {"run": run | {"format_version": 1, "level": level} | header}
    parts = [(json.dumps(first) + "\n").encode()]
    parts += [part.write_ndjson().encode() for part in trace[1:].iter_slices(5000)]
    if compress:
        (directory / "traces.jsonl.gz").write_bytes(b"".join(map(gzip.compress, parts)))
    else:
        (directory / "traces.jsonl").write_bytes(b"".join(parts))
    for file, rows in (("updates.jsonl", updates), ("evaluations.jsonl", evaluations)):
        if rows is not None:
            pl.DataFrame(rows, infer_schema_length=None).write_ndjson(directory / file)
    return directory


def write_learner(root, family, seed, time_constant, *, level=1.0, noise=0.2, steps=2000, **more):
    """A run of four segments, in each of which the reward climbs from 0 to `level`."""
    random = np.random.default_rng([seed, *family.encode()])
    segments = [
        (label, climb(steps, time_constant, level=level) + random.normal(0, noise, steps))
        for label in more.pop("labels", ("calm", "storm", "calm", "storm"))
    ]
    return write_run(root, trace_of(segments), family=family, seed=seed, **more)


def write_with_everything(root, families, regimes=HOSTILE_LABELS[:3]):
    """Two seeds of each family, with something for every figure. The first is labels only."""
    steps = np.arange(50, 601, 50)
    updates = {"step": steps, "kl": 1 / steps, "<b>": steps, "dormant_share/actor/0": steps / 1e3}
    updates["who"] = np.repeat(regimes, 4)
    evaluations = [
        {
            "step": 200 * stage,
            "occasion": "segment" if stage else "start",
            "trained_on": trained_on,
            "regime_id": regime,
            "score": float(regime == trained_on),
        }
        for stage, trained_on in enumerate([None, *regimes])
        for regime in regimes
    ]
    for index, family in enumerate(families):
        for seed in range(2):
            curve = climb(200, 10 + 10 * index + seed)
            values = {name: np.tile(curve, 3) for name in regimes}
            trace = trace_of([(n, curve) for n in regimes], info=values, reward_components=values)
            rest = {"updates": updates, "evaluations": evaluations, "labels_only": index == 0}
            write_run(root, trace, family=family, seed=seed, **rest)
    return root
