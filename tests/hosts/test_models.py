"""Headless runs, against stand-in programs."""

import json
import os

import pytest

from openclaw_memory import Memory, Problem, hookspecs
from openclaw_memory.hookspecs.learning import ModelRequest, ModelUnavailable
from tests.hosts.standins import Claude, Grok

REQUEST = ModelRequest("Distil.", "Порт 9090; $(not a command)", {"type": "object"}, timeout=30, model="small")
ANSWER = {"summary": "Порт", "changes": []}
NO_TOOLS = {
    "claude": {"--tools": "", "--disallowedTools": "mcp__*"},
    "grok": {"--tools": "read_file", "--disallowed-tools": "read_file,search_tool,use_tool"},
}


@pytest.fixture(params=[Claude, Grok])
def host(request, project):
    return request.param(project)


def complete(host):
    with Memory(host.root) as memory:
        (model,) = memory.workspace.hooks.strict(hookspecs.learning.model, memory.workspace)
        return model(REQUEST)


def test_a_completion_has_a_schema_and_no_tools_and_leaves_nothing(host, bin_folder, home, monkeypatch):
    runs = host.stand_in(bin_folder, ANSWER)
    host.install()
    monkeypatch.setenv("PATH", str(home))  # as under a timer
    completion = complete(host)
    assert (json.loads(completion.text), completion.tokens) == (ANSWER, 42)
    (run,) = runs()
    flags = dict(zip(run["args"], run["args"][1:], strict=False))
    assert (
        flags.items() >= {"--json-schema": '{"type": "object"}', "--model": "small", **NO_TOOLS[host.program]}.items()
    )
    assert host.program == "grok" or {"--safe-mode", "--no-session-persistence"} <= set(run["args"])
    assert run["prompt"] == REQUEST.prompt
    assert REQUEST.prompt not in run["args"]
    assert run["path"].startswith(str(bin_folder))
    assert not run["cwd"].startswith(str(host.root))
    assert not os.path.exists(run["cwd"])
    assert list(home.rglob("*.jsonl")) == []


@pytest.mark.parametrize(
    ("printed", "code"),
    [
        ('{"is_error": true, "result": "Usage limit reached"}', 1),
        ('{"structuredOutput": null, "structuredOutputError": "Usage limit reached"}', 0),
        ("Usage limit reached", 0),
    ],
)
def test_a_failure_is_never_an_answer(host, bin_folder, printed, code):
    host.stand_in(bin_folder, ANSWER, f"print({printed!r}); sys.exit({code})")
    with pytest.raises(Problem, match="It said: Usage limit reached") as failure:
        complete(host.install())
    assert isinstance(failure.value, ModelUnavailable) == bool(code)


def test_a_program_that_is_gone_leaves_the_work_queued(host, bin_folder):
    host.stand_in(bin_folder, ANSWER)
    host.install()
    (bin_folder / host.program).unlink()
    with pytest.raises(ModelUnavailable):
        complete(host)
