"""Calling the command line and `serve` as users do."""

import itertools
import json
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from openclaw_memory.doors.cli.main import cli

COMMAND = str(Path(sys.executable).with_name("openclaw-memory"))


def run_cli(*args, code=0, stdin=None):
    """Run in this process. Returns parsed JSON with --json, else stdout and stderr."""
    result = CliRunner().invoke(cli, [str(arg) for arg in args], input=stdin, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return json.loads(result.stdout) if "--json" in args and "--help" not in args and result.stdout else result.output


def run_process(*args, stdin="", **options):
    """Run the installed command."""
    return subprocess.run([COMMAND, *map(str, args)], input=stdin, capture_output=True, text=True, **options)


class Serve:
    def __init__(self, *args, command=COMMAND, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        self.process = subprocess.Popen([command, *map(str, args), "serve"], **pipes, **options)
        self._ids = itertools.count(1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.process.communicate(timeout=60)
        finally:
            self.process.kill()

    def send(self, message):
        self.process.stdin.write((message if isinstance(message, str) else json.dumps(message)) + "\n")
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def request(self, method, **params):
        self.send({"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params})
        return self.receive()

    def call(self, method, **params):
        reply = self.request(method, **params)
        assert "result" in reply, reply
        return reply["result"]
