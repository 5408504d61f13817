"""The name of PyCUDA's extension, which some libraries import from."""

from .driver import *  # noqa: F403
