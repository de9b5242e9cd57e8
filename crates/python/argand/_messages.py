"""Exceptions and warnings, and the engine's messages in the terms of a Python caller."""

from __future__ import annotations

import inspect
import os
import re
import tempfile
import warnings
from collections.abc import Iterable

STAGING_PREFIX = "argand-staged-"

# The flags whose arguments are not simply named after them.
_ARGUMENTS = {
    "allowed": "allowed_chains",
    "chain": "chains",
    "component": "components",
    "expression": "expressions",
    "force": "force=True",
    "parameter": "parameters",
    "var": "variables",
}
_FLAG = re.compile(r"(?:^|(?<=`)|(?<=the number of ))--([a-z][a-z-]*)(?: ([^`\s]+)(?=`))?")


class Error(Exception):
    """Something could not be done. The message names the cause and a remedy."""

    __module__ = "argand"


class InputError(Error, ValueError):
    """A model, a sample or an argument is at fault."""

    __module__ = "argand"


class WriteError(Error, OSError):
    """The system failed to write an output. What was there before is intact."""

    __module__ = "argand"


class DoubtWarning(UserWarning):
    """The work was done, but something about it is doubtful."""

    __module__ = "argand"


class UntrustedFitWarning(DoubtWarning):
    """A fit ended, but its values and errors cannot be quoted."""

    __module__ = "argand"


def _argument(flag: re.Match[str]) -> str:
    name = _ARGUMENTS.get(flag[1], flag[1].replace("-", "_"))
    if flag[2] is None:
        return name
    return f"{name}={flag[2]}" if flag[2].isdigit() else f'{name}="{flag[2]}"'


def translated(message: str) -> str:
    """`message` with arguments in place of the command's flags, and of the temporary files that held their values."""
    folder = re.escape(os.path.join(tempfile.gettempdir(), STAGING_PREFIX))
    message = re.sub(folder + r"\w+[/\\]([\w.]+)\.(?:npy|npz|arrow|json)(?:, line \d+)?", r"\1", message)
    message = message.replace("this flag is missing", "this argument is missing")
    # The engine names the key and then its file, which are now the same.
    return re.sub(r"^(\w+): \1: ", r"\1: ", _FLAG.sub(_argument, message))


def warn(messages: Iterable[str], category: type[DoubtWarning] = DoubtWarning) -> None:
    """Issues each message as a warning about the line that called this package."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(translated(message), category, stacklevel=level)
