"""Memory that AI agents can rely on. `Memory` is the Python API; `hookimpl` marks a plugin's hooks.

Read in this order: `memory.py` (what a host calls), `workspace.py` (what a plugin is given), `hookspecs/` (what a
plugin may add) and `audience.py` (who may see what).
"""

TYPE_CHECKING = False  # importing typing here would slow every one-shot hook
if TYPE_CHECKING:
    from openclaw_memory.errors import Problem
    from openclaw_memory.hookspecs import hookimpl
    from openclaw_memory.memory import Memory
    from openclaw_memory.session import Session

__version__ = "0.1.0"
__all__ = ["Memory", "Problem", "Session", "hookimpl"]
_MODULE_OF = {"Memory": "memory", "Problem": "errors", "Session": "session", "hookimpl": "hookspecs"}


def __getattr__(name: str) -> object:
    """Import a public name when it is first used."""
    if name not in _MODULE_OF:
        raise AttributeError(name)
    module = __import__(f"{__name__}.{_MODULE_OF[name]}", fromlist=[name])
    return getattr(module, name)
