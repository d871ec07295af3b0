# The sequence of ../../schedules/six_regimes.yaml, with shorter regimes, over and over.
shift_mode: cyclic
regimes:
  - regime_id: baseline
    duration_steps: 20_000
    ticket_arrival_rate: 0.2
    chaos_type_distribution:
      missing_data: 0.25
      stale_data: 0.2
      format_change: 0.15
      rate_limit: 0.1
      dependency_failure: 0.1
      invalid_state: 0.1
      partial_data: 0.1
    priority_distribution: {low: 0.4, medium: 0.4, high: 0.15, critical: 0.05}
  - regime_id: edi_spike
    duration_steps: 20_000
    ticket_arrival_rate: 0.6
    chaos_type_distribution:
      format_change: 0.35
      missing_data: 0.25
      duplicate_data: 0.15
      invalid_state: 0.15
      dependency_failure: 0.1
    priority_distribution: {low: 0.1, medium: 0.3, high: 0.4, critical: 0.2}
    affected_service_distribution: {erp: 0.15, wms: 0.15, tms: 0.15, edi: 0.4, finance: 0.15}
    demand_surge_multiplier: 1.1
    job_duration_distribution: {short: 0.75, medium: 0.15, long: 0.1}
  - regime_id: infra_degradation
    duration_steps: 20_000
    ticket_arrival_rate: 0.5
    chaos_type_distribution:
      rate_limit: 0.3
      dependency_failure: 0.3
      timing_issue: 0.2
      partial_data: 0.1
      stale_data: 0.1
    priority_distribution: {low: 0.4, medium: 0.4, high: 0.15, critical: 0.05}
    affected_service_distribution: {erp: 0.2, wms: 0.3, tms: 0.3, edi: 0.1, finance: 0.1}
    capacity_multiplier: 0.85
  - regime_id: financial_pressure
    duration_steps: 20_000
    ticket_arrival_rate: 0.35
    chaos_type_distribution:
      missing_data: 0.2
      format_change: 0.2
      stale_data: 0.2
      invalid_state: 0.2
      partial_data: 0.2
    priority_distribution: {low: 0.05, medium: 0.25, high: 0.45, critical: 0.25}
    affected_service_distribution: {erp: 0.3, wms: 0.1, tms: 0.1, edi: 0.1, finance: 0.4}
    demand_surge_multiplier: 0.8
    job_duration_distribution: {short: 0.3, medium: 0.05, long: 0.65}
    deadline_tightness_multiplier: 1.5
    service_level_distribution: {standard: 0.3, express: 0.4, critical: 0.3}
  - regime_id: workforce_constrained
    duration_steps: 20_000
    ticket_arrival_rate: 0.4
    chaos_type_distribution:
      rate_limit: 0.25
      missing_data: 0.2
      dependency_failure: 0.2
      timing_issue: 0.2
      partial_data: 0.15
    priority_distribution: {low: 0.2, medium: 0.35, high: 0.3, critical: 0.15}
    workforce_capacity: 0.8
    job_duration_distribution: {short: 0.75, medium: 0.2, long: 0.05}
  - regime_id: baseline_revisit
    duration_steps: 20_000
    alias_of: baseline
