"""Where the command prints. Markup is off, so that a user's labels always stay text."""

from rich.console import Console

out = Console(markup=False, highlight=False, emoji=False)
"""Results."""

err = Console(markup=False, highlight=False, emoji=False, stderr=True)
"""Progress, notices and errors."""


def notice(message: str, *, kind: str = "", style: str = "") -> None:
    """Print a message for the user on standard error, unwrapped, so that paths can be copied."""
    if kind:
        err.print(f"{kind}: ", style=style, end="")
    err.print(message, soft_wrap=True)
