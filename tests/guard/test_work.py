"""What a working engineer does must pass, and the gaps beside it stay closed. Only the fixtures' git is ever run."""

import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from openclaw_memory import Memory
from openclaw_memory.errors import StateUnavailable
from openclaw_memory.features.guard import notes
from openclaw_memory.system.database import Store
from tests.support.doors import run_cli
from tests.support.samples import CORE, OWNER

INVENTED = "203.0.113.9"
KEYS = "# Keys\n- Wiki: k7Qw2mZp9XvB4tLs\n- Mail: r3Nd8cYh5JfG6wKa\n"
LOG = "memory/sessions/2026-01-05.md"


def judge(memory, command, session=OWNER):
    return memory.pre_tool(session, "exec", {"command": command})


def passes(memory, command, session=OWNER):
    return judge(memory, command, session)["verdict"] == "allow"


def ran(memory, command, result=""):
    assert passes(memory, command), command
    memory.post_tool(OWNER, "exec", {"command": command}, result)


def test_an_unknown_private_address_gets_one_reminder_and_a_public_one_a_wall(memory):
    reasons = [judge(memory, f"ssh {host}")["reason"] for host in ("10.9.8.7", INVENTED)]
    assert all("Look it up" in reason and "192.0.2." not in reason for reason in reasons)
    assert passes(memory, "ssh 10.9.8.7") and not passes(memory, f"ssh {INVENTED}")
    memory.session_end(OWNER, "new")
    assert not passes(memory, "ssh 10.9.8.7")


@pytest.mark.parametrize(
    ("command", "result", "address"),
    [
        ("docker run -d --network lab --ip 172.29.0.10 nginx", "", "172.29.0.10"),
        ("docker network create --subnet 172.30.0.0/24 lab", "", "172.30.0.1"),
        ("sudo wg set wg0 peer KEY allowed-ips 10.8.0.2/32,fd00::2/128", "", "[fd00::2]"),
        ("printf '[Interface]\\nAddress = 10.8.0.5/24\\n' > wg0.conf", "", "10.8.0.5"),
        ("ssh 192.0.2.10 ip addr add 10.1.1.7/24 dev eth1", "", "10.1.1.7"),
        ("hcloud server describe web", "IPv6: 2001:db8:c17:5::/64", "[2001:db8:c17:5::1]"),
        ("true", "", "172.17.0.1"),
    ],
)
def test_an_assigned_address_or_a_networks_first_is_known(memory, command, result, address):
    ran(memory, command, result)
    assert passes(memory, f"curl http://{address}/")


@pytest.mark.parametrize(
    "command",
    [
        f"docker run --ip {INVENTED} nginx; ssh {INVENTED}",
        "IP=10.9.8.7; ssh $IP",
        "echo 'Address: 10.9.8.7' > a.md; ssh 10.9.8.7",
    ],
)
def test_what_assigns_nothing(memory, command):
    assert not passes(memory, command)


@pytest.mark.parametrize(
    ("command", "confirms"),
    [
        ("docker inspect web | jq .", True),
        ("ssh 192.0.2.10 sudo wg show", True),
        ("docker logs web", False),
        ("cat a", False),
    ],
)
def test_only_inspecting_the_system_confirms_a_guess(memory, command, confirms):
    assert not passes(memory, f"ssh {INVENTED}")
    ran(memory, command, f"endpoint: {INVENTED}")
    assert passes(memory, f"ssh {INVENTED}") == confirms


@pytest.mark.parametrize(
    ("asked", "reply", "verdict"),
    [
        ("Explain NAT", f"The router swaps your address for {INVENTED} on the way out.", "allow"),
        ("Where is the relay?", f"It is {INVENTED}.", "block"),
        ("Explain the outage", f"Server 1 is at {INVENTED}.", "block"),
        ("Hi", "A public address, for example 45.33.12.9, is routed.", "allow"),
        ("Which rule?", "That is 4.2.1.3, next to 4.2.1.4.", "allow"),
        ("Which host?", "The host is 4.2.1.3.", "block"),
    ],
)
def test_examples_and_clauses_are_no_hosts(memory, asked, reply, verdict):
    memory.bootstrap_inject(OWNER, asked)
    assert memory.pre_reply(OWNER, reply)["verdict"] == verdict


def test_a_setting_may_not_point_at_an_invented_address(memory):
    assert not passes(memory, f"echo 'Endpoint = {INVENTED}:51820' > wg0.conf")
    assert not passes(memory, f"ssh 192.0.2.10 sudo ufw allow from {INVENTED}")
    assert [passes(memory, "echo DB_HOST=10.9.8.7 > .env") for _ in range(2)] == [False, True]
    assert passes(memory, f"echo 'Endpoint = {INVENTED}:51820' > example.conf")


def test_a_subagents_invention_is_no_source_but_its_finding_is(memory):
    child = {"id": "child", "kind": "subagent", "parent": "main"}
    memory.bootstrap_inject(OWNER, "Find the servers")
    memory.bootstrap_inject(child, "Find the servers")
    memory.post_tool(child, "exec", {"command": "dig +short web.example.test"}, "198.51.100.3")
    report = f"Server 1: {INVENTED}, web: 198.51.100.3"
    memory.post_tool(OWNER, "sessions_spawn", {"task": "Find the servers"}, report)
    memory.bootstrap_inject({**OWNER, "automatic": True}, report)
    memory.bootstrap_inject(OWNER, f"<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>{report}<<<END_OPENCLAW_INTERNAL_CONTEXT>>>")
    assert not passes(memory, f"ssh {INVENTED}") and passes(memory, "ssh 198.51.100.3")


@pytest.mark.parametrize(
    ("command", "allowed"),
    [
        ("echo moved > {}", False),
        ("echo 'Moved to /srv/vault2/keys.md on 2026-01-05' > {}", False),
        ("echo 'Wiki: z9Yx8wVu7TsR6qPo' > {}", False),
        ("> {}", False),
        ("truncate -s 0 {}", False),
        ("cp /dev/null {}", False),
        ("sed -i /:/d {}", False),
        ("chmod 000 {}", False),
        ("chmod a-r shared", False),
        ("chmod 600 {}", True),
        ("chmod go-rwx {}", True),
        ("sed -i s/k7Qw2mZp9XvB4tLs/z9Yx8wVu7TsR6qPo/ {}", True),
        ("printf 'Wiki: z9Yx8wVu7TsR6qPo\\nMail: r3Nd8cYh5JfG6wKa' > {}", True),
        ("echo '- Rotated today' >> {}", True),
    ],
)
def test_a_key_may_be_replaced_but_not_lost(memory, root, command, allowed):
    (root / "shared/WIKI_TOKENS.md").write_text(KEYS)
    assert passes(memory, command.format("shared/WIKI_TOKENS.md")) == allowed


def test_each_link_on_the_way_to_the_keys_stays(memory, root):
    (root / "shared").rename(root / "vault")
    (root / "middle").symlink_to("vault")
    (root / "shared").symlink_to("middle")
    (root / "other").symlink_to("vault")
    assert [passes(memory, f"rm {name}") for name in ("shared", "middle", "other")] == [False, False, True]


def test_losing_a_standard_gets_one_reminder(memory, root):
    (root / "shared/standards").mkdir()
    (root / "shared/standards/deploy.md").write_text("# Deploy\nBack up first.\n")
    assert passes(memory, "echo Then test. >> shared/standards/deploy.md; echo New > shared/standards/new.md")
    assert [passes(memory, "rm shared/standards/deploy.md") for _ in range(2)] == [False, True]


def git(folder, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
    subprocess.run(["git", "-C", folder, *identity, *args], check=True, capture_output=True)


@pytest.fixture(params=["repository", "worktree"])
def project(request, root, tmp_path):
    """A workspace whose memory is committed, with a changed and an untracked file of code."""
    (root / LOG).parent.mkdir(parents=True, exist_ok=True)
    (root / LOG).write_text("## 10:00 UTC | [Done] | Ada\n")
    (root / "app.py").write_text("one\n")
    for args in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(root, *args)
    if request.param == "worktree":
        git(root, "worktree", "add", tmp_path / "second")
        root = tmp_path / "second"
        run_cli("-w", root, "install", "--host", "none", "--agent", "bob", "--timer", "none")
        git(root, "add", ".")
        git(root, "commit", "--allow-empty", "-m", "Install")
    (root / "app.py").write_text("two\n")
    (root / "scratch.py").write_text("three\n")
    return root


REVERTS = ["git restore .", "git reset --hard", "git checkout -- .", "git stash", "git checkout -f"]
SWEEPS = ["git clean -fd", "git stash -u", "git add -A && git reset --hard"]


def test_git_is_stopped_only_where_it_would_discard_memory(project):
    def stopped():
        found = []
        with Memory(project) as memory:
            for command in REVERTS + SWEEPS:
                if not passes(memory, command):
                    found.append(command)
                    git(project, "add", "memory")  # a block is logged
                    git(project, "commit", "--allow-empty", "-m", "Log", "memory")
            assert memory.workspace.state.faults() == []
        return found

    with (project / "AGENTS.md").open("a") as file:
        file.write("\nBe brief.\n")
    assert stopped() == []
    (project / "CORE.md").write_text(CORE + "- One more.\n")
    assert stopped() == [*REVERTS, "git stash -u", "git add -A && git reset --hard"]
    git(project, "restore", "CORE.md")
    (project / "LEARNED.md").write_text("# Lessons\n")
    git(project, "rm", "--cached", "--ignore-unmatch", "-f", "LEARNED.md")
    with Memory(project) as memory:
        assert passes(memory, "git restore app.py && git clean -fd -e LEARNED.md")
        assert "LEARNED.md" in judge(memory, "git clean -fd")["reason"]
        assert not any(passes(memory, command) for command in [*SWEEPS, "git clean -fdX"])
    assert (project / "app.py").read_text() == "two\n" and (project / "scratch.py").exists()


def test_asking_git_runs_no_program_of_the_repositorys(project, tmp_path):
    mark = tmp_path / "ran"
    (project / ".gitattributes").write_text("* filter=mine\n")
    for name in ("filter.mine.clean", "core.fsmonitor"):
        git(project, "config", name, f"touch '{mark}'; cat")
    with Memory(project) as memory:
        assert passes(memory, "git reset --hard")
    assert not mark.exists()


def test_claude_code_may_add_a_permission_beside_our_hooks(root, cli):
    cli("install", "--host", "claude-code", "--timer", "none")
    path = root / ".claude/settings.local.json"
    settings = json.loads(path.read_text())
    changes = [{"permissions": {"allow": ["Bash(ls)"]}}, {"hooks": {}}, {"disableAllHooks": True}]
    texts = [json.dumps(settings | change) for change in changes] + ["{"]
    with Memory(root) as memory:
        verdicts = [memory.pre_tool(OWNER, "write", {"path": str(path), "content": text})["verdict"] for text in texts]
        assert verdicts == ["allow", "block", "block", "block"]
        assert not passes(memory, "rm .claude/settings.local.json")


def check_verdicts(memory):
    memory.bootstrap_inject(OWNER, "Look at 198.51.100.3")
    assert passes(memory, "ssh 198.51.100.3") and passes(memory, "ssh 192.0.2.10")
    assert not passes(memory, f"ssh {INVENTED}")
    memory.post_tool(OWNER, "exec", {"command": "cat a"}, INVENTED)
    assert not passes(memory, f"ssh {INVENTED}")
    assert [passes(memory, "ssh 10.9.8.7") for _ in range(2)] == [False, True]
    assert memory.pre_reply(OWNER, f"Server 1: {INVENTED}")["verdict"] == "block"


@pytest.mark.parametrize("name", ["hooks.db", "state.db", "addresses.db"])
def test_verdicts_stand_while_a_database_is_locked(memory, root, name):
    memory.workspace.state.patience = 0.01
    memory.workspace.database.patience = 0.01
    with closing(sqlite3.connect(root / ".openclaw-memory" / name, isolation_level=None)) as rival:
        rival.execute("BEGIN EXCLUSIVE")
        check_verdicts(memory)


def test_verdicts_stand_when_no_database_opens_as_on_a_full_disk(memory, monkeypatch):
    def fail(*_):
        raise StateUnavailable("The disk is full.")

    monkeypatch.setattr(Store, "sql", fail)
    check_verdicts(memory)


def test_many_unread_notes_are_searched_and_not_indexed_in_the_call(memory, root, monkeypatch):
    for number in range(250):
        (root / f"note-{number}.md").write_text(f"The host is 198.51.100.{number + 1}.\n")
    read = []
    addresses_in = notes._addresses_in
    monkeypatch.setattr(notes, "_addresses_in", lambda file: read.append(file) or addresses_in(file))
    assert passes(memory, "ssh 198.51.100.249") and not passes(memory, f"ssh {INVENTED}")
    assert len(read) == 1
