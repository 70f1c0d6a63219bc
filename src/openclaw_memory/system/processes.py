"""Running a program that may hang or start others."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from openclaw_memory.errors import Problem
from openclaw_memory.language import tr

MAX_OUTPUT = 4 * 2**20


def run(
    argv: Sequence[str], stdin: str, timeout: float, env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> "subprocess.CompletedProcess[str]":
    """Run to the end and leave nothing behind. `env` adds to our environment. A timeout raises `Problem`."""
    # Files, not pipes: a child that keeps a pipe open would hold us up after its parent has answered.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        environment = {**os.environ, **(env or {})}
        process = subprocess.Popen(
            argv, stdin=given, stdout=out, stderr=errors, env=environment, cwd=cwd, start_new_session=True
        )
        try:
            process.wait(timeout)
        except subprocess.TimeoutExpired:
            message = tr(
                "`{program}` did not finish in {seconds:g} s and was stopped.", program=argv[0], seconds=timeout
            )
            raise Problem(message) from None
        finally:
            _end(process)
        texts = [os.pread(file.fileno(), MAX_OUTPUT, 0).decode(errors="replace") for file in (out, errors)]
    return subprocess.CompletedProcess(argv, process.returncode, *texts)


def _end(process: "subprocess.Popen[bytes]") -> None:
    """End the process's group, and the descendants that left it."""
    family = _descendants(process.pid) if process.returncode is None else []
    for target in (-process.pid, *family):
        with suppress(ProcessLookupError, PermissionError):
            os.kill(target, signal.SIGKILL)
    process.wait()


def _descendants(pid: int) -> list[int]:
    family = [pid]
    with suppress(OSError):
        table = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True).stdout
        pairs = [tuple(map(int, line.split())) for line in table.splitlines()]
        for member in family:
            family += [child for child, parent in pairs if parent == member and child not in family]
    return family[1:]
