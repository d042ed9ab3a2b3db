"""The exceptions, and the class of the warnings."""

import sys
import warnings


class Error(Exception):
    """A failure, with a message that names its place, cause and remedy."""

    __module__ = "solver"


class InputError(Error, ValueError):
    """The case, the mesh, a snapshot or an argument is refused."""

    __module__ = "solver"


class DivergenceError(Error):
    """The solution blew up, or a steady solve or a search did not converge."""

    __module__ = "solver"


class DeviceError(Error):
    """A device is missing or has failed, or a file could not be written."""

    __module__ = "solver"


class SolverWarning(UserWarning):
    """A doubt about the input or the results."""

    __module__ = "solver"


def refuse(cause: str, remedy: str) -> InputError:
    return InputError(f"{cause}\n  help: {remedy}")


def warn(text: str) -> None:
    """Warn, in the name of the first caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(text, SolverWarning, stacklevel=level)
