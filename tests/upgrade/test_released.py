"""What users stored with release 0.1.0 opens whole. make_released.py tells how each thing came to be there.

Only documented interfaces are used. When a test here fails, fix the product: the fixture never changes.
The command line runs on the real clock, long after the fixture was frozen; `Memory` runs a minute after.
"""

import importlib.util
import json
import os
import re
import shlex
import subprocess

import pytest

from openclaw_memory import Memory, hookimpl
from openclaw_memory.system import config
from tests.support.doors import run_cli, run_process
from tests.support.wikijs import WikiJS
from tests.upgrade.frozen import FROZEN_AT, restore

OWNER = {"id": "main", "kind": "direct"}
"""The conversation that was still open."""
NEWCOMER = {"id": "new", "kind": "direct"}

INVOICES = "Invoices go out on the fifth day of the month."
NGINX = "nginx needs a reload after each certificate renewal."
PARKING = "The parking gate opens with the blue badge."
BACKUPS = "Backups are kept for thirty days."
SERVER = "Server 1 is 192.0.2.99."
REPORTS = "Отчёты пишем по-русски."
DASHBOARDS = "Dashboards use the dark theme."
STANDUP = "The standup takes place in the small kitchen."
RELEASES = "Releases are tagged by the person on duty."
TONER = "Printer toner is ordered by the front desk."
STAGING = "Staging is wiped every night."
NEWSLETTER = "The newsletter editor drops pasted tables."
UNAPPROVED = "CORE.md was edited and the edit is not approved; the agent still gets the earlier facts."
DEPLOY = "# Deploy\n\nBuild the image.\n\nPush it.\n\nWatch the graphs.\n"


@pytest.fixture(autouse=True)
def wiki(home):
    """The release's home folder is in place, and its wiki answers."""
    with WikiJS() as wiki:
        restore(home, wiki)
        yield wiki


@pytest.fixture
def root(home):
    return home / "ada"


@pytest.fixture
def ada(root):
    return lambda *args, **options: run_cli("-w", root, *args, "--json", **options)


@pytest.fixture
def fleet(home):
    return lambda *args: run_cli("-w", home / "fleet", "fleet", *args, "--json")


@pytest.fixture
def memory(root):
    with opened(root) as memory:
        yield memory


def opened(root, *plugins):
    return Memory(root, plugins=plugins, clock=lambda: FROZEN_AT + 60)


def pick(items, *keys):
    return [tuple(item[key] for key in keys) for item in items]


def contents(*folders):
    """The files that people see, each with its bytes and the time of its last write."""
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    shown = [path for path in paths if not {".openclaw-memory", ".state"} & set(path.parts)]
    return {path: (path.read_bytes(), path.stat().st_mtime) for path in shown}


def sent_to_model(home):
    """The owner's marked sentences in every prompt that the stand-in model has had."""
    path = home / "prompts.jsonl"
    prompts = map(json.loads, path.read_text().splitlines()) if path.exists() else []
    prompts = [prompt for prompt in prompts if "[openclaw-memory check]" not in prompt]
    return sorted(text for prompt in prompts for text in re.findall(r"(?:Remember|Beware|Decided): (.*)", prompt))


def say_more(transcript, *messages):
    """Append the owner's messages, with the time of the conversation's last one."""
    last = json.loads(transcript.read_text().splitlines()[-1])
    with transcript.open("a") as file:
        for number, text in enumerate(messages):
            event = last | {"id": f"more-{number}", "message": {"role": "user", "content": text}}
            print(json.dumps(event), file=file)


def delivered(text, *candidates):
    return [each for each in candidates if each in text]


def verdict(memory, session, address):
    return memory.pre_tool(session, "exec", {"command": f"ssh {address} uptime"})["verdict"]


# Lessons


def test_every_lesson_keeps_its_id_state_and_evidence(ada):
    lessons = ada("lessons", "list", "--all")["lessons"]
    assert pick(lessons, "id", "state", "kind", "text", "quote", "conversation", "date") == [
        ("L1", "archived", "learned", INVOICES, INVOICES, "openclaw:invoices", "2026-03-03"),
        ("L2", "shared", "gotcha", NGINX, NGINX, "openclaw:nginx", "2026-03-03"),
        ("L4", "active", "decision", BACKUPS, BACKUPS, "openclaw:backups", "2026-03-03"),
        ("L5", "held", "learned", SERVER, SERVER, "openclaw:server", "2026-03-03"),
        ("L6", "active", "learned", REPORTS, REPORTS, "openclaw:style", "2026-03-03"),
        ("L7", "active", "learned", DASHBOARDS, DASHBOARDS, "openclaw:style", "2026-03-03"),
        ("L8", "active", "learned", STANDUP, STANDUP, "openclaw:standup", "2026-03-03"),
    ]


def test_the_agent_gets_the_active_and_shared_lessons_only(memory):
    system = memory.bootstrap_inject(NEWCOMER)["system"]
    live = [NGINX, BACKUPS, REPORTS, DASHBOARDS, STANDUP]
    assert delivered(system, *live, INVOICES, PARKING, SERVER) == live


def test_search_finds_the_archive_the_log_and_the_mirror_with_no_index(ada):
    found = [ada("search", word)["hits"][0]["path"] for word in ("invoices", "contract", "snapshots")]
    assert found == ["memory/lessons-archive.md", "memory/sessions/2026-03-03.md", "wiki/en/standards/backup.md"]


def test_undo_walks_back_through_the_whole_history(ada):
    steps = [pick(ada("lessons", "undo")["lessons"], "id", "state") for _ in range(7)]
    assert steps == [
        [("L1", "active"), ("L8", "undone")],
        [("L6", "undone"), ("L7", "undone")],
        [("L5", "undone")],
        [("L4", "undone")],
        [("L2", "active")],
        [("L2", "undone")],
        [("L1", "undone")],
    ]


def test_a_line_deleted_before_the_first_run_stays_deleted(ada, root):
    learned = root / "LEARNED.md"
    learned.write_text(learned.read_text().replace(f"- [learned] {DASHBOARDS}\n", ""))
    assert pick(ada("lessons", "list")["lessons"], "id") == [("L2",), ("L4",), ("L6",), ("L8",)]


def test_a_rejected_change_keeps_its_reason(ada):
    assert pick(ada("lessons", "rejected")["rejected"], "conversation", "text", "reason") == [
        ("openclaw:backups", "The cache lives in Redis.", "its quote is not in the conversation")
    ]


def test_the_inbox_keeps_its_items_and_accept_all_leaves_the_held_one(ada):
    assert pick(ada("inbox")["items"], "id", "reason", "text") == [
        ("L4", "promotion", BACKUPS),
        ("L5", "conflict", SERVER),
    ]
    assert ada("lessons", "why", "L5")["conflict"] == "Server 1: 192.0.2.11"
    assert ada("inbox", "accept", "all") == {"accepted": ["L4"]}


def test_the_forgotten_lesson_is_not_learned_again(ada, home):
    transcript = home / "transcripts/parking.jsonl"
    say_more(transcript, f"Remember: {PARKING}", "Remember: Visitors sign the guest book.")
    changes = ada("learn", "--transcript", transcript)["changes"]
    assert sent_to_model(home) == ["Visitors sign the guest book."]
    assert [each["action"] for each in changes] == ["added", "archived"]
    assert [each for each in ada("lessons", "list", "--all")["lessons"] if each["text"] == PARKING] == []


# Conversations


def test_the_queued_conversations_are_distilled_once(ada, home):
    changes = ada("learn")["changes"]
    added = [each for each in changes if each["action"] == "added"]
    assert pick(added, "id", "text") == [("L9", RELEASES), ("L10", TONER)]
    assert ada("learn")["calls"] == 0
    assert sent_to_model(home) == [TONER, RELEASES]


def test_a_distilled_conversation_is_not_sent_to_the_model_again(ada, home):
    transcript = home / "transcripts/style.jsonl"
    os.utime(transcript)
    assert ada("learn", "--transcript", transcript)["calls"] == 0
    assert sent_to_model(home) == []


def test_a_distilled_conversation_that_grows_is_read_from_where_it_stopped(memory, home):
    say_more(home / "transcripts/style.jsonl", "Remember: Charts have a legend.", "Goodbye for today.")
    os.utime(home / "transcripts/style.jsonl", (FROZEN_AT - 3600, FROZEN_AT - 3600))
    memory.tick()
    assert sent_to_model(home) == ["Charts have a legend.", TONER, RELEASES]


def test_the_model_calls_stay_counted(ada):
    panel = ada("status")["panels"]["learn"]
    assert (panel["calls"], panel["tokens"]) == (7, 5006)


# The log and the facts


def test_the_log_keeps_every_entry_and_a_tick_repeats_none(ada, memory):
    memory.tick()
    entries = ada("log", "show", "--date", "2026-03-03")["entries"]
    assert sorted(f"{each['time']} {each['trigger']}" for each in entries) == [
        "08:12 change",
        *(f"08:{minute} done" for minute in (13, 15, 18, 21, 23, 25, 27)),
        "08:29 decision",
        "08:30 incoming",
        "08:31 change",
        "08:32 sync",
        "08:33 sync",
        "08:34 change",
        "08:35 incident",
        "08:36 incident",
        "08:38 incident",
        "08:40 done",  # the tick's own: two queued conversations and a changed file
        "08:41 done",
        "12:01 change",
    ]


def test_a_log_entry_keeps_its_fields(ada):
    entries = ada("log", "show", "--trigger", "decision")["entries"]
    assert pick(entries, "author", "event", "decision", "result", "outcome") == [
        ("Ada", "The disk is 90% full", "Rotate logs daily", "partial", "Half is freed")
    ]


def test_redacted_text_stays_redacted(ada):
    entries = ada("log", "show", "--trigger", "incoming")["entries"]
    assert pick(entries, "event") == [("A call from [redacted 2026-03-03] about the contract",)]
    assert ada("search", "Petrov")["hits"] == []


def test_the_approved_facts_are_delivered_and_the_edit_still_waits(ada, memory):
    system = memory.bootstrap_inject(NEWCOMER)["system"]
    assert re.findall(r"Server 1: (\S+)", system) == ["192.0.2.11"]
    diff = ada("core", "diff")["diff"]
    assert re.findall(r"(?m)^[-+]- .*", diff) == ["-- Server 1: 192.0.2.11", "+- Server 1: 192.0.2.12"]


@pytest.mark.parametrize(("version", "address"), [(1, "192.0.2.10"), (2, "192.0.2.11")])
def test_each_approved_version_can_be_restored(ada, root, version, address):
    assert len(ada("core", "history")["versions"]) == 2
    ada("core", "restore", "--version", version)
    assert re.findall(r"Server 1: (\S+)", (root / "CORE.md").read_text()) == [address]


def test_the_same_people_are_trusted(memory):
    def sees_servers(sender):
        return "192.0.2.11" in memory.bootstrap_inject({"id": sender, "kind": "direct", "sender": sender})["system"]

    assert (sees_servers("telegram:1001"), sees_servers("telegram:7")) == (True, False)


# The guard


def test_the_blocks_stay_listed(ada):
    assert pick(ada("guard", "blocks")["blocks"], "at", "session", "tool", "kind", "subject", "stopped") == [
        ("2026-03-03 08:36", "main", "write", "file", "CORE.md", True),
        ("2026-03-03 08:35", "main", "exec", "address", "203.0.113.9", True),
    ]


def test_the_allowed_address_stays_allowed(ada, memory):
    assert ada("guard", "allow") == {"allowed": ["198.51.100.7"]}
    assert verdict(memory, NEWCOMER, "198.51.100.7") == "allow"


def test_the_owners_address_is_known_in_its_conversation_until_that_ends(memory):
    assert verdict(memory, OWNER, "198.51.100.25") == "allow"
    memory.session_end(OWNER, "new")
    assert verdict(memory, OWNER, "198.51.100.25") == "block"


def test_the_invented_address_stays_unknown_when_a_note_repeats_it(memory, root):
    (root / "memory/hosts.md").write_text("The relays are 203.0.113.9 and 203.0.113.10.\n")
    assert verdict(memory, NEWCOMER, "203.0.113.10") == "allow"
    assert verdict(memory, NEWCOMER, "203.0.113.9") == "block"


# Health


def test_the_open_incidents_unsent_alert_goes_out_once_and_clears_once(ada, root):
    alerts = []

    class Pager:
        @hookimpl
        def alert(self, alert):
            alerts.append((alert.id, alert.title, alert.cleared))

    def tick(hours):
        with Memory(root, plugins=[Pager()], clock=lambda: FROZEN_AT + hours * 3600) as memory:
            memory.tick()

    tick(1)
    tick(2)
    assert alerts == [(1, UNAPPROVED, False)]
    ada("core", "restore")
    tick(3)
    tick(4)
    assert alerts == [(1, UNAPPROVED, False), (1, UNAPPROVED, True)]
    assert [path.name for path in (root / "memory/incidents").iterdir()] == ["2026-03-03-0838-1-core-md.md"]


def test_the_waiting_edit_is_the_only_failure(ada):
    status = ada("status")
    assert [each["message"] for each in status["findings"] if each["level"] == "fail"] == [UNAPPROVED]
    assert status["panels"]["alerts"]["open"] == [UNAPPROVED]
    assert pick(status["errors"], "key") == [("example:feed",)]


# The backlog: writes that found the database locked. Its conversation is among the queued ones above.


def test_the_backlogs_values_apply_in_order_and_only_once(root):
    with opened(root) as memory:
        assert memory.workspace.state.get("example:counter", int) == 3
        memory.workspace.state.set("example:counter", 4)
    with opened(root) as memory:
        assert memory.workspace.state.get("example:counter", int) == 4


def test_the_backlogs_changed_file_is_logged_once(ada, root):
    for _ in range(2):
        with opened(root) as memory:
            memory.turn_end({"id": "editing", "kind": "direct"})
    events = [each["event"] for each in ada("log", "show")["entries"]]
    assert [event for event in events if "plan.md" in event] == ["Files changed: notes/plan.md"]


def test_the_backlogs_fault_shows_until_it_is_cleared(ada, root):
    def shown():
        return [each["message"] for each in ada("status")["findings"] if "example feed" in each["message"]]

    assert shown() == ["The example feed is down."]
    with opened(root) as memory:
        memory.workspace.state.fault("example:feed", None)
    assert shown() == []


# The wiki


def test_an_unchanged_sync_rewrites_nothing(ada, root, wiki):
    before = contents(root / "wiki", root / "runbooks")
    assert ada("wiki", "sync")["changes"] == []
    assert wiki.writes == []
    assert contents(root / "wiki", root / "runbooks") == before


def test_edits_on_both_sides_merge_from_the_stored_base(ada, root, wiki):
    (root / "runbooks/deploy.md").write_text(DEPLOY.replace("Build", "Sign"))
    wiki.edit("agents/ada/deploy", DEPLOY.replace("graphs", "alerts"))
    ada("wiki", "sync")
    merged = DEPLOY.replace("Build", "Sign").replace("graphs", "alerts")
    assert (root / "runbooks/deploy.md").read_text() == merged
    assert wiki.find("agents/ada/deploy")["content"] == merged


def test_a_page_that_we_created_is_still_known_as_ours(ada, root, wiki):
    config.update_yaml(root / "openclaw-memory.yaml", {"wiki.update": "recreate"})  # it deletes only our own pages
    (root / "runbooks/deploy.md").write_text(DEPLOY.replace("Build", "Sign"))
    ada("wiki", "sync")
    assert wiki.writes == ["delete", "create"]


def test_a_mirrored_file_is_still_known_as_ours_and_follows_its_page(ada, root, wiki):
    wiki.edit("standards/backup", "# Backup\n\nSnapshots are taken hourly.\n")
    ada("wiki", "sync")
    folder = root / "wiki/en/standards"
    assert {path.name: path.read_text().splitlines()[-1] for path in folder.iterdir()} == {
        "backup.md": "Snapshots are taken hourly."
    }


def test_a_replaced_page_can_be_restored(ada, wiki):
    ada("wiki", "restore", "agents/ada/deploy", "--version", 1)
    assert wiki.find("agents/ada/deploy")["content"] == "# Deploy\n\nBuild the image.\n"


# The fleet


def test_the_fleet_sees_no_drift_and_apply_rewrites_nothing(fleet, home):
    before = contents(home / "fleet", home / "ops", home / "web")
    assert pick(fleet("status")["agents"], "name", "role", "state", "ok", "problems") == [
        ("ops", "devops", "current", True, []),
        ("web", "marketing", "current", True, []),
    ]
    diff = fleet("diff")
    assert (diff["pending"], diff["blocks"]) == (False, [])
    assert pick(diff["agents"], "name", "changed") == [("ops", []), ("web", [])]
    fleet("apply")
    assert contents(home / "fleet", home / "ops", home / "web") == before


def test_the_fleet_keeps_its_approvals(fleet):
    assert pick(fleet("history")["approvals"], "at", "by") == [
        ("2026-03-03T08:02:00+00:00", "grace"),
        ("2026-03-03T08:02:00+00:00", "grace"),
        ("2026-03-03T08:03:00+00:00", "grace"),
        ("2026-03-03T08:04:00+00:00", "grace"),
        ("2026-03-03T08:07:00+00:00", "the inbox of ops"),
    ]


def test_the_fleet_keeps_its_inbox_and_its_logs(fleet):
    assert pick(fleet("inbox")["items"], "id", "text", "agents") == [("0a5d02", NEWSLETTER, ["web"])]
    assert pick(fleet("search", "fan")["hits"], "agent", "path") == [("ops", "memory/sessions/2026-03-03.md")]


@pytest.mark.parametrize(
    ("agent", "expected"),
    [("ops", ["Olga", "Grace", "192.0.2.50", STAGING]), ("web", ["Mira", "Grace", STAGING, NEWSLETTER])],
)
def test_each_agent_gets_what_its_role_may_see(home, agent, expected):
    with opened(home / agent) as memory:
        system = memory.bootstrap_inject(NEWCOMER)["system"]
    assert delivered(system, "Olga", "Mira", "Grace", "192.0.2.50", STAGING, NEWSLETTER) == expected


def test_a_shared_lesson_is_withdrawn_when_its_agent_forgets_it(home):
    run_cli("-w", home / "ops", "lessons", "forget", "L1", "--json")
    with opened(home / "web") as memory:
        assert delivered(memory.bootstrap_inject(NEWCOMER)["system"], STAGING, NEWSLETTER) == [NEWSLETTER]


# What `install` wrote


def test_agents_are_still_found_by_their_ids(home):
    statuses = [json.loads(run_process("-w", agent, "status", "--json", cwd=home).stdout) for agent in ("ops", "web")]
    assert pick(statuses, "name", "workspace") == [("Olga", str(home / "ops")), ("Mira", str(home / "web"))]


def run_hook(root, event, **fields):
    """Run the stored command as Claude Code does."""
    (group,) = json.loads((root / ".claude/settings.local.json").read_text())["hooks"][event]
    (hook,) = group["hooks"]
    payload = json.dumps({"hook_event_name": event, "session_id": "today", "cwd": str(root), **fields})
    return subprocess.run(hook["command"], shell=True, input=payload, capture_output=True, text=True, cwd=root)


def test_the_stored_hooks_deliver_the_memory_and_guard_it(root):
    started = run_hook(root, "SessionStart", source="startup")
    assert started.returncode == 0
    assert delivered(started.stdout, "192.0.2.11", "192.0.2.12", STANDUP) == ["192.0.2.11", STANDUP]
    write = {"file_path": str(root / "CORE.md"), "content": "-"}
    blocked = run_hook(root, "PreToolUse", tool_name="Write", tool_input=write)
    assert blocked.returncode == 2
    assert "CORE.md" in blocked.stderr


def test_the_stored_hooks_log_a_turns_changes(ada, root):
    write = {"file_path": str(root / "todo.md"), "content": "-"}
    wrote = run_hook(root, "PostToolUse", tool_name="Write", tool_input=write, tool_response={})
    stopped = run_hook(root, "Stop", last_assistant_message="Done.")
    assert (wrote.returncode, stopped.returncode) == (0, 0)
    assert pick(ada("log", "show", "--last", 1)["entries"], "event") == [("Files changed: todo.md",)]


def test_the_timers_command_runs_the_jobs_of_every_agent(home):
    transcript = home / "transcripts/staging.jsonl"
    say_more(transcript, "Remember: Builds run on the spare laptop.", "Goodbye for today.")
    with opened(home / "ops") as memory:
        memory.session_end({"id": "staging", "kind": "direct"}, "new", str(transcript))
    unit = (home / ".config/systemd/user/agent-learn-distill.service").read_text()
    command = shlex.split(re.search(r"(?m)^ExecStart=(.*)", unit)[1])
    path = re.search(r'(?m)^Environment="PATH=(.*)"', unit)[1]
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True, cwd=home)
    assert done.returncode == 0, done.stdout + done.stderr
    assert sent_to_model(home) == ["Builds run on the spare laptop.", TONER, RELEASES]


# Plugins


def test_a_plugins_value_lasts_as_long_as_its_conversation(memory):
    assert memory.workspace.state.get("example:topic", str, "main") == "mail"
    memory.session_end(OWNER, "new")
    assert memory.workspace.state.get("example:topic", str, "main") is None


def test_the_releases_example_plugin_still_works(root, home):
    spec = importlib.util.spec_from_file_location("change_freeze", home / "change_freeze.py")
    plugin = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(plugin)
    with (root / "openclaw-memory.yaml").open("a") as file:
        file.write('freeze:\n  until: "2026-03-10"\n')
    notice = "Changes are frozen through 2026-03-10."
    with opened(root, plugin) as memory:
        assert memory.bootstrap_inject(NEWCOMER)["system"].count(notice) == 1
        assert memory.tool("freeze_status", NEWCOMER) == notice
        judged = memory.pre_tool(NEWCOMER, "exec", {"command": "make deploy"})
    assert judged == {"verdict": "block", "reason": f"{notice} Ask the owner."}


def test_a_plugin_can_ask_who_is_trusted_and_raise_a_problem(root):
    from openclaw_memory import Problem
    from openclaw_memory.audience import is_trusted

    class Doorman:
        @hookimpl
        def pre_tool(self, workspace, session):
            if not is_trusted(workspace, session):
                return {"verdict": "block", "reason": "Owners only."}
            return None

    stranger = {"id": "dm-7", "kind": "direct", "sender": "telegram:7"}
    with opened(root, Doorman()) as memory:
        assert memory.pre_tool(OWNER, "exec", {"command": "date"}) == {"verdict": "allow", "reason": ""}
        assert memory.pre_tool(stranger, "exec", {"command": "date"}) == {"verdict": "block", "reason": "Owners only."}
        with pytest.raises(Problem):
            memory.tool("no_such_tool", OWNER)
