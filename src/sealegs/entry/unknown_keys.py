"""What becomes of a key that no built-in type reads: it is refused, listed or let pass."""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from sealegs.config.documents import Document
from sealegs.config.parsing.source import SettingErrors
from sealegs.config.parsing.spelling import near_miss
from sealegs.entry.sections import UnknownKey
from sealegs.errors import KeyPath, SettingError, dotted

_LABELS = ("type", "import_names", "cfg_type")
_OWN_MODEL = "Pass a module of your own as model="
_OWN_WRAPPER = "Add a wrapper of your own to env.wrappers"
_NO_IMITATION = "No backend learns from an expert. Remove it to train without one"

LACKING: Mapping[str, tuple[Any, str]] = {
    "world_model": (None, "No backend is model-based"),
    "multi_agent": (False, "A run has one agent"),
    "multi_buffer": (False, "A run has one buffer"),
    "n_episode": (None, "Give n_sample"),
    "nstep_return": (False, "PPO looks ahead by gae_lambda"),
    "lr_scheduler": (None, "Only the policy type ppo has one"),
    "weight_decay": (0, "Adam decays no weights, but the l2_init method does much the same"),
    "value_network": (False, "SAC has two critics, and no network for the state's value"),
    "delay_reward_step": (0, _OWN_WRAPPER),
    "action_bins_per_branch": (None, "Add the wrapper DiscretizeAction to env.wrappers"),
    "obs_plus_prev_action_reward": (False, _OWN_WRAPPER),
    "onehot_obs": (False, "Add minigrid.wrappers:OneHotPartialObsWrapper to env.wrappers"),
    "move_bonus": (False, "For an exploration bonus, give a reward_model"),
    "target_new_data_count": (1, "A reward model trains once a round. Raise n_sample"),
    "expert_random_collect_size": (0, _NO_IMITATION),
    "model_path": (None, _NO_IMITATION),
    "noisy_net": (False, "Exploration is epsilon-greedy"),
    "noise": (False, "Exploration is epsilon-greedy"),
    "dropout": (None, "A network is a function of its input alone"),
    "init_bias": (None, _OWN_MODEL),
    "encoder": (None, _OWN_MODEL),
    "impala_cnn_encoder": (False, _OWN_MODEL),
    "max_use": (math.inf, "A step stays in the buffer until a newer one takes its place"),
    "max_staleness": (math.inf, "A step stays in the buffer until a newer one takes its place"),
    "episode_num": (math.inf, "Limit a run with max_env_step"),
    "auto_reset": (True, "An episode that ends always starts again"),
}
"""DI-engine's features that are not here: the value that leaves each one off, and what to do."""


def unread_keys(
    unknown_keys: Iterable[UnknownKey],
    *,
    places: Collection[KeyPath] = (),
    declared: Mapping[str, Any] | None = None,
    is_built_in: bool = True,
) -> list[KeyPath]:
    """Refuse the keys that were meant to affect learning, and return those that nothing reads.

    Args:
        places: Where the component's fields are, so that one in another section is caught.
        declared: The defaults of the component's class.
        is_built_in: If not, the class may read any key, so only a lacking feature is refused.
    """
    problems, unread = [], []
    for unknown in unknown_keys:
        key, inert = str(unknown.path[-1]), unknown.section.inert
        if key in (Document(declared).at(unknown.path[:-1]) or ()) or key in _LABELS:
            continue
        if inert is not None and key in inert:
            continue
        if key in LACKING:
            off, advice = LACKING[key]
            if unknown.value != off and (off or unknown.value):
                problems.append(SettingError(unknown.path, f"is not supported. {advice}"))
        elif is_built_in and inert is not None:
            if problem := _mistake(key, unknown, places):
                problems.append(SettingError(unknown.path, problem))
            unread.append(unknown.path)
    if problems:
        raise SettingErrors(problems)
    return unread


def _mistake(key: str, unknown: UnknownKey, places: Collection[KeyPath]) -> str | None:
    homes = {str(place[-1]): place for place in places}
    if key in homes:
        return f"is not read here. Write it as {dotted(homes[key])}"
    known = [*unknown.section.model_fields, *(unknown.section.inert or ()), *homes, *LACKING]
    meant = near_miss(key, known)
    return meant and f"unknown key. Did you mean {meant!r}?"
