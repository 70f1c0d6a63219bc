"""Memory that AI agents can rely on. `Memory` is the Python API; `hookimpl` marks a plugin's hooks."""

TYPE_CHECKING = False  # importing typing here would slow every one-shot hook
if TYPE_CHECKING:
    from openclaw_memory.errors import Problem
    from openclaw_memory.hookspecs import hookimpl
    from openclaw_memory.memory import Memory
    from openclaw_memory.session import Session

__version__ = "0.1.0"
__all__ = ["Memory", "Problem", "Session", "hookimpl"]
_HOMES = {"Memory": "memory", "Problem": "errors", "Session": "session", "hookimpl": "hookspecs"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(__import__(f"{__name__}.{_HOMES[name]}", fromlist=[name]), name)
