"""The command line: `python -m cupola run`, `solve` and `info`."""

import argparse
import sys

from cupola import __version__
from cupola._cli import info, run, solve

# Each has a docstring, which is its help, `add_arguments(parser)` and `main(arguments)`.
_COMMANDS = {"run": run, "solve": solve, "info": info}


def main() -> int:
    """Run the command that the arguments name, and return the exit status."""
    parser = argparse.ArgumentParser(prog="python -m cupola")
    parser.add_argument("--version", action="version", version=f"cupola {__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    for name, command in _COMMANDS.items():
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
    arguments = parser.parse_args()
    status: int = _COMMANDS[arguments.command].main(arguments)
    return status


if __name__ == "__main__":
    sys.exit(main())
