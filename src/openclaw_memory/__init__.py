"""Memory that AI agents can rely on. `Memory` is the Python API; `hookimpl` marks a plugin's hooks."""

from .errors import Problem
from .hookspecs import hookimpl
from .memory import Memory
from .session import Session

__version__ = "0.1.0"
__all__ = ["Memory", "Problem", "Session", "hookimpl"]
