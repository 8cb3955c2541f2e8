"""Warnings about a singular or ill-conditioned matrix."""

import sys
import warnings
from importlib import import_module
from types import FrameType


class LinAlgWarning(RuntimeWarning):
    """It stands for SciPy's class where that is not installed."""


def warning_class() -> type[RuntimeWarning]:
    """SciPy's own, so that a program's filters apply. It takes too long to import beforehand."""
    try:
        found: type[RuntimeWarning] = import_module("scipy.linalg").LinAlgWarning
    except ImportError:
        return LinAlgWarning
    return found


def warn(message: str) -> None:
    """Names the line that has called the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, warning_class(), stacklevel=level)
