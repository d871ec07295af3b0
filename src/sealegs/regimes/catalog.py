"""The built-in providers."""

from sealegs.config.registry import PROVIDERS

PROVIDERS.add(
    "constant", "sealegs.regimes.constant:constant", "sealegs.regimes.constant:ConstantSettings"
)
PROVIDERS.add(
    "scheduled",
    "sealegs.regimes.scheduled:scheduled",
    "sealegs.regimes.scheduled:ScheduledSettings",
)
PROVIDERS.add(
    "detector",
    "sealegs.regimes.detector:Detector",
    "sealegs.regimes.detector_settings:DetectorProviderSettings",
)
