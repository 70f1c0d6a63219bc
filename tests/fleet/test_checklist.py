"""Onboarding by the company's own checklist."""

import os
import shutil

import pytest

from openclaw_memory import Memory, Problem, hookimpl, hookspecs
from openclaw_memory.fleet.folder import Fleet
from openclaw_memory.fleet.onboarding import Onboarding, Request
from openclaw_memory.hookspecs.hosts import HostJob
from tests.support.doors import run_cli
from tests.support.samples import OWNER

FOR_ALL = (
    "\ufefffiles:\r\n  SOUL.md: files/soul.md\r\nfolders:\r\n  shared/общее: ~/common\r\n"
    "steps:\r\n  bot: Заведите бота для {agent}\r\n"
)
FOR_SALES = (
    "skills: crm\njobs:\n  Сводка:\n    cron: 0 9 * * 1\n    message: Сводка для {role}\n    to: telegram:1001\n"
)


@pytest.fixture
def company(fleet, home):
    (home / "common").mkdir()
    fleet.write("checklists/all.yaml", FOR_ALL)
    fleet.write("checklists/sales.yaml", FOR_SALES)
    fleet.write("checklists/files/soul.md", "You are {agent}. Never touch 192.0.2.10.\n")
    fleet.write("checklists/skills/crm/SKILL.md", "---\nname: crm\n---\nRun bin/find.\n")
    fleet.write("checklists/skills/crm/bin/find", "#!/bin/sh\necho ${role}\n")
    fleet("apply")
    return fleet


def unmet(company, name, code=0):
    report = run_cli("-w", company.folder / name, "preflight", "--offline", "--json", code=code)
    found = [check for check in report["findings"] if check["name"].startswith("checklist:")]
    return {check["name"].removeprefix("checklist:"): check["level"] for check in found}


def test_add_does_what_it_can_and_lists_the_rest_until_a_person_has_done_it(company, home):
    rest = company.add("sal", "sales", "--json")["next"]
    root = company.folder / "sal"
    assert (root / "SOUL.md").read_text() == "You are sal. Never touch [withheld].\n"
    assert (root / "shared/общее").resolve() == (home / "common").resolve()
    assert (root / "skills/crm/bin/find").read_text() == "#!/bin/sh\necho ${role}\n"
    assert os.access(root / "skills/crm/bin/find", os.X_OK)
    assert ["Заведите бота для sal" in rest[0], "Сводка" in rest[1]] == [True, True]
    assert unmet(company, "sal") == {"step:bot": "warn", "job:Сводка": "warn"}
    assert "it has file:SOUL.md" in company("done", "sal", "bto", code=1)
    company("done", "sal", "bot")
    company("done", "sal", "job:Сводка")
    assert unmet(company, "sal") == {}
    assert company.add("sal", "sales", "--json")["next"] == []


def test_preflight_notices_what_is_lost_and_what_the_list_has_gained(company):
    assert unmet(company, "web") == {"file:SOUL.md": "warn", "folder:shared/общее": "warn", "step:bot": "warn"}
    company.add("sal", "sales")
    shutil.rmtree(company.folder / "sal/skills")
    assert unmet(company, "sal", code=1)["skill:crm"] == "fail"
    run_cli("-w", company.folder / "sal", "preflight", "--offline", "--fix")
    assert (company.folder / "sal/skills/crm/SKILL.md").exists()


def test_nothing_of_the_agents_is_replaced_and_a_waiting_edit_is_not_delivered(company):
    (company.folder / "web/SOUL.md").write_text("Mine.\n")
    (company.folder / "web/shared/общее").mkdir(parents=True)
    company.write("checklists/marketing.yaml", "skills: [crm]\n")
    assert "is something else; move it away" in company.add("web", "marketing")
    assert (company.folder / "web/SOUL.md").read_text() == "Mine.\n"
    assert not (company.folder / "web/skills").exists()
    with company.memory("web") as web:
        call = {"path": str(company.root / "checklists/files/soul.md")}
        assert web.pre_tool(OWNER, "read", call)["verdict"] == "block"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("skils: [crm]\n", "did you mean `skills`"),
        ("skills: [erp]\n", "no file checklists/skills/erp/SKILL.md"),
        ("files:\n  ../x.md: files/soul.md\n", "line 2: name a place inside"),
        ("files:\n  ./CORE.md: files/soul.md\n", "line 2: name a place inside"),
        ("files:\n  x.md: ../blocks/access.md\n", "there is no file"),
        ("folders:\n  all: /\n", "apart from the fleet's"),
        ("jobs:\n  x: {cron: daily, message: hi}\n", "cron"),
        ("version: 2\n", "newer"),
    ],
)
def test_a_list_that_cannot_be_followed_is_not_approved(company, text, said):
    company.write("checklists/hr.yaml", text)
    assert said in company("apply", code=1)


class Cron:
    def __init__(self):
        self.present = {}
        self.is_up = True

    @hookimpl
    def scheduler(self):
        return self

    def jobs(self):
        if not self.is_up:
            raise Problem("The gateway is down.")
        return list(self.present.values())

    def add(self, job):
        self.present[job.key] = job


@pytest.mark.parametrize("state", ["up", "down", "has it"])
def test_a_job_is_created_once(company, state):
    company.add("sal", "sales")
    cron = Cron()
    cron.is_up = state != "down"
    if state == "has it":
        cron.add(HostJob("own", "Сводка", spec={"payload": {"message": "Своя"}}))
    with Memory(company.folder / "sal", plugins=[cron]) as memory:
        for _ in range(2):
            request = Request("sal", "grace", offline=True, timer="none")
            steps = Onboarding(Fleet(company.root, memory.workspace.hooks), request, str).run()
            assert steps[-1].message == "PASS"
        cron.is_up = True
        memory.workspace.hooks.strict(hookspecs.hosts.host_started, memory.workspace)
    assert [job.spec["payload"]["message"] for job in cron.jobs()] == [
        "Своя" if state == "has it" else "Сводка для sales"
    ]
