# Peak season builds up and dies away, for either operations world. Over the last 30,000 steps of a
# regime, its rates and weights ease into those of the next.
shift_mode: linear_drift
drift_window: 30_000
regimes:
  - regime_id: off_season
    duration_steps: 60_000
    demand_surge_multiplier: 0.8

  - regime_id: peak_season
    duration_steps: 60_000
    demand_surge_multiplier: 1.3
    workforce_capacity: 1.2
    deadline_tightness_multiplier: 1.5
    job_duration_distribution: {short: 0.8, medium: 0.2}
    ticket_arrival_rate: 0.5
    chaos_type_distribution: {rate_limit: 0.5, timing_issue: 0.3, dependency_failure: 0.2}

  - regime_id: off_season_again
    alias_of: off_season
