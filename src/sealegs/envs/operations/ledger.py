"""The books, in whole units of money."""

from typing import NamedTuple

import jax.numpy as jnp

from sealegs.arrays import Array

OPENING_CASH = 1_000
MAX_CASH = 2_000
_SETTLED_PERCENT = 20
"""The share of receivables and of payables that is settled in a step."""
_INTEREST_PERCENT = 1


class Ledger(NamedTuple):
    cash: Array
    receivables: Array
    payables: Array

    @classmethod
    def opening(cls) -> "Ledger":
        return cls(*jnp.array([OPENING_CASH, 0, 0], jnp.int32))

    @property
    def interest(self) -> Array:
        """What it costs in a step to wait for customers' money."""
        return self.receivables * _INTEREST_PERCENT // 100

    def post(self, revenue: Array, cost: Array, finance_health: Array) -> tuple["Ledger", Array]:
        """Book one step. Also give the cash paid out to the owners, or drawn from them if negative.

        That sweep keeps the books bounded however long an environment makes or loses money.
        """
        collected = _share(self.receivables, _share(finance_health, _SETTLED_PERCENT))
        paid = _share(self.payables, _SETTLED_PERCENT)
        cash = self.cash + collected - paid
        kept = jnp.clip(cash, 0, MAX_CASH)
        books = Ledger(kept, self.receivables + revenue - collected, self.payables + cost - paid)
        return books, cash - kept


def _share(amount: Array, percent: Array | int) -> Array:
    """Rounded up, so that every debt is settled in the end."""
    return (amount * percent + 99) // 100
