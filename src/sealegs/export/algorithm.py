"""The `bundle` backend: an exported policy in a run of its own, learning nothing."""

from sealegs.algorithms.frozen import Frozen
from sealegs.algorithms.task import Task
from sealegs.errors import InputError, SettingError
from sealegs.export.loading import load_bundle
from sealegs.export.settings import BundleSettings
from sealegs.policies.spaces import check_same_spaces


def frozen_bundle(task: Task, settings: BundleSettings) -> Frozen:
    try:
        bundle = load_bundle(settings.path, allow=settings.allow)
        policy = bundle.policy
        layout = task.observations.with_regimes(task.regimes if policy.observations.regimes else ())
        check_same_spaces(
            "this bundle", (policy.observations, policy.actions), (layout, task.actions)
        )
    except InputError as error:
        raise SettingError(("path",), str(error)) from None
    samples = settings.actions == "sampled"
    frozen = Frozen(task, policy, bundle.params, samples=samples, seed=settings.seed)
    frozen.wrapper_statistics = bundle.manifest.get("wrapper_statistics", {})
    return frozen
