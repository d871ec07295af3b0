"""Regimes, and the providers that say which one is in force at each step."""

from sealegs.config.registry import PROVIDERS
from sealegs.regimes.provider import Provider
from sealegs.regimes.regime import Plan, Regime

register_provider = PROVIDERS.register

__all__ = ["Plan", "Provider", "Regime", "register_provider"]
