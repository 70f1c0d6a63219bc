"""The errors that users see."""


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
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    else:
        text = f"{type(error).__name__}: {error}"
    return " ".join(text.split())
