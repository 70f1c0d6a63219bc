"""The errors that users see."""

from openclaw_memory.language import tr, tr_later

_COMMON_OS_ERRORS = (
    tr_later("No such file or directory"),
    tr_later("Permission denied"),
    tr_later("Operation not permitted"),
    tr_later("No space left on device"),
    tr_later("Disk quota exceeded"),
    tr_later("Read-only file system"),
    tr_later("Is a directory"),
    tr_later("Not a directory"),
    tr_later("File exists"),
    tr_later("File name too long"),
    tr_later("File too large"),
    tr_later("Too many open files"),
    tr_later("Too many levels of symbolic links"),
    tr_later("Input/output error"),
    tr_later("Connection refused"),
    tr_later("Connection reset by peer"),
    tr_later("Network is unreachable"),
    tr_later("No route to host"),
)


class Problem(Exception):
    """A failure in one line that names the cause and the next step."""


class StateUnavailable(Problem):
    """A database cannot be used now: the disk is full or read-only, it is locked, or a newer release wrote it."""


FAILURES = (Problem, OSError)
"""What ordinary use may meet, as opposed to a bug. Catch these to report them, never to hide them."""


def describe(error: BaseException) -> str:
    """One line for any exception."""
    if isinstance(error, Problem):
        text = str(error)
    elif isinstance(error, OSError) and error.strerror:
        text = os_cause(error.strerror)
        if error.filename:
            text = f"{error.filename}: {text}"
    else:
        text = f"{type(error).__name__}: {error}"
    return " ".join(text.split())


def os_cause(strerror: str) -> str:
    """The operating system's words for an error, translated if it is a common one."""
    return tr(strerror) if strerror in _COMMON_OS_ERRORS else strerror
