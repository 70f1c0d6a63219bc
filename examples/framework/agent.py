"""A tiny agent loop wired to `openclaw-memory serve`, with the standard library alone.

    python agent.py WORKSPACE

The "model" is a script and the shell is pretended, so this runs anywhere; it adds one entry to the workspace's log.
"""

import itertools
import json
import subprocess
import sys

SESSION = {"id": "terminal", "kind": "direct"}


class MemoryClient:
    """One request at a time. To send several at once, match the replies by `id`: they may come out of order."""

    def __init__(self, workspace):
        command = ["openclaw-memory", "-w", workspace, "serve"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
        self.ids = itertools.count()

    def call(self, method, **params):
        request = {"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": {"session": SESSION, **params}}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline())
        if "error" in reply:
            raise RuntimeError(reply["error"]["message"])
        return reply["result"]


def model(system, prompt):
    """Yields tool calls and then a reply. A real model would also be given `describe`'s tools and each result."""
    print(f"[system]\n{system}\n[user]\n{prompt}")
    yield "exec", {"command": "rm CORE.md"}
    yield "exec", {"command": "df -h"}
    yield "memory_log", {"trigger": "done", "event": "Checked the disks: 41% used"}
    yield "reply", {"text": "The disks are 41% full."}


def turn(memory, our_tools, prompt):
    context = memory.call("bootstrap_inject", prompt=prompt)
    for tool, params in model(context["system"], f"{context['turn']}\n\n{prompt}".strip()):
        if tool == "reply":
            verdict = memory.call("pre_reply", **params)
            result = params["text"] if verdict["verdict"] == "allow" else f"sent back: {verdict['reason']}"
        elif (verdict := memory.call("pre_tool", tool=tool, params=params))["verdict"] == "block":
            result = f"blocked: {verdict['reason']}"
        else:
            ours = tool in our_tools
            result = memory.call(f"tool.{tool}", params=params)["text"] if ours else "/dev/sda1 41%"
            if answer := memory.call("post_tool", tool=tool, params=params, result=result, failed=False):
                result += f"\n\n{answer['note']}"
        print(f"[{tool}] {result}")
    memory.call("turn_end")


if __name__ == "__main__":
    memory = MemoryClient(sys.argv[1])
    with memory.process:
        turn(memory, {tool["name"] for tool in memory.call("describe")["tools"]}, "How full are the disks?")
        memory.call("session_end", reason="reset")
