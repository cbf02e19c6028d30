"""Errors that a user can act on. Each message names the cause and says what to do."""

from collections.abc import Collection


class HandfulError(Exception):
    """The base of every error that the command line shows without a traceback."""


class InputError(HandfulError, ValueError):
    """An argument, a sheet or a protocol cannot be used as given."""


class NotReadyError(HandfulError):
    """An earlier step is missing, such as a scan or the first labels."""


class UnreadableImageError(HandfulError):
    """A file cannot be decoded. The message is the reason, without the path."""


class WeightsError(HandfulError):
    """A network's weights cannot be downloaded or loaded."""


class ClusterError(HandfulError):
    """A Ray cluster cannot be joined, or its workers cannot do their part."""


class ProjectError(HandfulError):
    """A project's stored state cannot be read or written."""


def check_choice(kind: str, name: str, choices: Collection[str]) -> None:
    if name not in choices:
        raise InputError(f"Unknown {kind} {name!r}. Choose from: {', '.join(choices)}.")
