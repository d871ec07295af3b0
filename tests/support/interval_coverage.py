"""How often each kind of 95% interval holds the truth, in simulated studies."""

import numpy as np
from scipy import stats

from sealegs.analysis.comparing.statistics import compare, estimate, mean_band

SCORES = {"normal": stats.norm(), "exponential": stats.expon(), "lognormal": stats.lognorm(1)}
SEEDS = (3, 5, 10)


def coverages(scores, seeds, studies):
    """By kind of interval, the share of `studies` in which it covers the true value.

    The family's scores are `2 x + 0.5` and the baseline's are `y`, for x and y from `scores`.
    A second task's scores are `10 x + 20`.
    """
    random = np.random.default_rng(seeds)
    grid = scores.ppf((np.arange(100_000) + 0.5) / 100_000)
    mean, iqm = scores.mean(), stats.trim_mean(grid, 0.25)
    chance = scores.cdf(2 * grid + 0.5).mean()
    pooled_iqm = stats.trim_mean(np.append(grid, 10 * grid + 20), 0.25)
    draws = scores.rvs((studies, 2, seeds), random_state=random)

    def intervals(x, y):
        yield "mean", estimate([x]), mean
        yield "IQM", estimate([x], interquartile=True), iqm
        tasks = [x, 10 * y + 20]
        yield "mean, two tasks", estimate(tasks), (11 * mean + 20) / 2
        yield "IQM, two tasks", estimate(tasks, interquartile=True), pooled_iqm
        for pairing, first_seed in (("paired", 0), ("unpaired", 100)):
            sides = {0: list(enumerate(2 * x + 0.5))}, {0: list(enumerate(y, first_seed))}
            of_means, of_iqms = compare(*sides), compare(*sides, interquartile=True)
            yield f"difference of means, {pairing}", of_means.difference, mean + 0.5
            yield f"difference of IQMs, {pairing}", of_iqms.difference, iqm + 0.5
            yield f"P(improvement), {pairing}", of_means.probability, chance

    covered = {}
    for x, y in draws:
        for kind, found, truth in intervals(x, y):
            assert found.low < found.high, kind
            covered.setdefault(kind, []).append(found.low <= truth <= found.high)
    _, low, high = mean_band(draws[:, 0].T)
    covered["a curve's band"] = (low <= mean) & (mean <= high)
    return {kind: np.mean(hits) for kind, hits in covered.items()}


if __name__ == "__main__":
    columns = [[coverages(scores, n, 5000) for n in SEEDS] for scores in SCORES.values()]
    for kind in columns[0][0]:
        cells = (" / ".join(f"{100 * own[kind]:.1f}" for own in column) for column in columns)
        print(f"| {kind[0].upper()}{kind[1:]} | {' | '.join(cells)} |")
