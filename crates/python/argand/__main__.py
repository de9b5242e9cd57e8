"""The `argand` command."""

import sys

from . import _native


def main() -> int:
    """Runs the command with the process's arguments, and returns its exit status."""
    return _native.command(["argand", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
