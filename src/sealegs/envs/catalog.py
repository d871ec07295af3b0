"""The environments that Sealegs adds to Gymnasium's registry when it is imported."""

import gymnasium

gymnasium.register("sealegs/Outbound-v0", "sealegs.envs.operations.factories:outbound")
gymnasium.register("sealegs/Inbound-v0", "sealegs.envs.operations.factories:inbound")
