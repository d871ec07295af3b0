# A week that repeats for as long as the run lasts, for either operations world.
shift_mode: cyclic
regimes:
  - regime_id: weekdays
    duration_steps: 20_000

  - regime_id: friday_rush
    duration_steps: 4_000
    demand_surge_multiplier: 1.3
    job_duration_distribution: {short: 0.8, medium: 0.2}
    service_level_distribution: {standard: 0.3, express: 0.5, critical: 0.2}

  # A thin crew handles bulk work while the systems are down for maintenance.
  - regime_id: weekend
    duration_steps: 8_000
    workforce_capacity: 0.7
    demand_surge_multiplier: 0.6
    job_duration_distribution: {medium: 0.2, long: 0.8}
    ticket_arrival_rate: 0.4
    chaos_type_distribution: {dependency_failure: 0.4, rate_limit: 0.3, timing_issue: 0.3}
