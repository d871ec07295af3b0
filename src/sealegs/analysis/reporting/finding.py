"""What a study found, in a few sentences."""

from sealegs.analysis.comparing.comparison import Comparison
from sealegs.analysis.comparing.ranking import RANKED_ON
from sealegs.analysis.reporting import definitions, wording
from sealegs.phrases import listed


def finding(study: Comparison) -> list[str]:
    """Who leads and by how much, then whether that is beyond noise, then what qualifies it."""
    scores = study.ranking.scores
    scored = list(dict.fromkeys(digest.run.family for digest in study.digests))
    if not scores:
        return [f"No run has a value of the {wording.signal_name(study)} to score."]
    if len(scored) == 1:
        return _alone(study)
    if len(scores) == 1:
        return ["No family leads.", "No two met the same tasks and worlds for the same steps."]
    sentences = _lead(study)
    if others := [family for family in scored if family not in scores]:
        sentences.append(f"Not ranked, for other tasks, worlds or lengths: {listed(others)}.")
    return sentences


def _subject(study: Comparison) -> str:
    title = study.metric(RANKED_ON).title.lower()
    if study.signal.startswith("info.") or study.scoring.lower_is_better:
        title += f" of the {wording.signal_name(study)}"
    return title + " (interquartile mean)" * (study.scoring.statistic == "iqm")


def _lead(study: Comparison) -> list[str]:
    (first, best), (second, next_best), *_ = study.ranking.scores.items()
    assert study.ranking.lead is not None
    lead = study.ranking.lead.difference
    decimals = wording.decimals_for([best, next_best])
    if best == next_best:
        tied = listed(family for family, score in study.ranking.scores.items() if score == best)
        return [f"These tie on {_subject(study)}, at {wording.number(best, decimals)}: {tied}."]

    gap = lead.value or 0
    decimals = max(decimals, min(wording.decimals_for([gap]) - 1, decimals + 2))
    ours, theirs = wording.apart(best, next_best, decimals)
    sentences = [f"{first} leads on {_subject(study)}, with {ours} against {theirs} for {second}."]
    paired = " on the seeds that they share" * (abs(gap - best + next_best) > 1e-9 * abs(best))
    margin = (
        f"The difference{paired * study.ranking.lead.paired} is {wording.number(gap, decimals)}"
    )
    if lead.low is None or lead.high is None:
        rows = study.scores.group_by("family", "task").len().iter_rows()
        single = any(count < 2 for family, _, count in rows if family in (first, second))
        cause = "too few runs" if single else "no variation between seeds"
        sentences.append(f"{margin}, with {cause} to tell it from noise.")
    else:
        verdict = "is beyond noise" if lead.low > 0 else "could be noise"
        low, high = wording.apart(lead.low, lead.high, decimals)
        sentences.append(f"{margin} (95% interval {low} to {high}), which {verdict}.")

    grants = dict(study.families.select("family", "grants").iter_rows())
    for family, other in ((first, second), (second, first)):
        own = [x for x in grants[family].split(", ") if x and x not in grants[other].split(", ")]
        if told := " and ".join(definitions.GRANTS.get(x, f"was granted {x}") for x in own):
            sentences.append(f"Unlike {other}, {family} {told}.")
    return sentences


def _alone(study: Comparison) -> list[str]:
    ((family, score),) = study.ranking.scores.items()
    runs, statistic = len(study.results), study.scoring.statistic
    decimals = wording.decimals_for([score])
    name = study.digests[0].run.name if runs == 1 else family
    text = f"{name} scored {wording.number(score, decimals)} on {_subject(study)}"
    row = study.metrics.filter(family=family, metric=RANKED_ON).row(0, named=True)
    if (low := row[f"{statistic}_low"]) is not None:
        ends = wording.apart(low, row[f"{statistic}_high"], decimals)
        text += f" (95% interval {' to '.join(ends)}, over {runs} runs)"
    shifts = [shift for result in study.results for shift in result.shifts]
    timed = [x for x in shifts if x.recovery_censored or x.recovery_time is not None]
    if not timed:
        return [f"{text}."]
    recovered = sum(not shift.recovery_censored for shift in timed)
    return [f"{text}.", f"It recovered from {recovered:,} of {wording.count(len(timed), 'shift')}."]
