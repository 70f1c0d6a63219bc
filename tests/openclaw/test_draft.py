"""The first day in a real OpenClaw, with the host's own model."""

import re

import pytest

pytestmark = pytest.mark.openclaw


def test_the_hosts_model_drafts_once_the_gateway_runs_and_the_owner_approves_in_chat(new_gateway):
    def read(prompt):
        prompts.append(prompt)
        line = int(re.search(r"(?m)^(\d+)\| .*billing", prompt)[1])
        return {"entries": [{"line": line, "section": "infrastructure", "key": "Billing box", "value": "192.0.2.7"}]}

    prompts = []
    gateway = new_gateway()
    gateway.model.distil = read
    (gateway.root / "IDENTITY.md").write_text("- **Name:** Ada\n- **Role:** Ops\n")
    (gateway.root / "MEMORY.md").write_text("We bill from 192.0.2.7, the billing machine, as root/qT7#mVx_2Lp+9.\n")
    assert "`openclaw-memory core draft` drafts the rest" in gateway.cli("install", "--timer", "none")
    gateway.start()
    assert "Drafted 3 facts" in gateway.cli("core", "draft")
    assert "Billing box: 192.0.2.7 [MEMORY.md:" in gateway.say("/memory draft").reply
    assert "Billing box" in gateway.say("/memory approve").reply
    assert "- Billing box: 192.0.2.7" in gateway.say("Hello").prompt
    assert len(prompts) == 2 and "qT7" not in str(prompts)
    gateway.cli("preflight", "--offline")
    gateway.stop()
