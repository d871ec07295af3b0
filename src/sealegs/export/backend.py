"""The `bundle` backend: an exported policy in a run of its own, learning nothing."""

from sealegs.algorithms.backend import Task
from sealegs.config.plain_data import as_json_data, differences
from sealegs.errors import InputError, SettingError
from sealegs.export.backend_settings import BundleSettings
from sealegs.export.loading import load_bundle
from sealegs.policies.actions import Actions
from sealegs.policies.observations import ObservationLayout
from sealegs.training.evaluation import Frozen


def frozen_bundle(task: Task, settings: BundleSettings) -> Frozen:
    try:
        bundle = load_bundle(settings.path, allow=settings.allow)
    except InputError as error:
        raise SettingError(("path",), str(error)) from None
    policy = bundle.policy
    layout = task.told() if policy.observations.regimes else task.observations
    was, now = _spaces(policy.observations, policy.actions), _spaces(layout, task.actions)
    if changes := list(differences(was, now)):
        problem = f"this bundle was made for other spaces: {'; '.join(changes[:3])}"
        raise SettingError(("path",), problem)
    samples = settings.actions == "sampled"
    return Frozen(task, policy, bundle.params, samples=samples, seed=settings.seed)


def _spaces(observations: ObservationLayout, actions: Actions) -> object:
    return as_json_data({"observations": observations.to_dict(), "actions": actions.space})
