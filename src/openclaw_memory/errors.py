"""The one error that users see."""


class Problem(Exception):
    """A failure in one line that names the cause and the next step."""


def describe(error: BaseException) -> str:
    """One line for any exception."""
    if isinstance(error, Problem):
        text = str(error)
    elif isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    else:
        text = f"{type(error).__name__}: {error}"
    return " ".join(text.split())
