# A rule of thumb works a repeating week in the Inbound world, which follows its own schedule and
# scores itself by its profit.
#   sealegs run --config examples/inbound_heuristic.yaml
env:
  id: sealegs/Inbound-v0
  kwargs: {schedule: schedules/weekly_cycle.yaml}
algorithm:
  name: heuristic
  params: {rule: earliest_deadline}
rollout: {window_steps: 1_000, total_steps: 96_000}
run: {name: inbound-heuristic, seed: 0}
