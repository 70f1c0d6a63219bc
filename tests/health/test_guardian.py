import pytest

from openclaw_memory import Memory, Problem, hookimpl, hookspecs
from openclaw_memory.features.health import guardian
from openclaw_memory.features.health.preflight import preflight
from openclaw_memory.hookspecs.hosts import HostJob

SPEC = {"payload": {"message": "Сводка: yes\n# {{ no }}", "model": None}, "every": "010", "on": True}


class Host:
    def __init__(self):
        self.present = {key: HostJob(key, key.title(), spec=SPEC) for key in ("backup", "digest", "sync")}
        self.added, self.messages, self.required, self.broken = [], [], [], False

    @hookimpl
    def scheduler(self):
        return self

    @hookimpl
    def required_jobs(self):
        return self.required

    @hookimpl
    def notify(self, text):
        self.messages.append(text)

    def jobs(self):
        if self.broken:
            raise Problem("The gateway timed out.")
        return list(self.present.values())

    def add(self, job):
        self.added.append(job)
        self.present[job.key] = job


@pytest.fixture
def host():
    return Host()


@pytest.fixture
def memory(root, clock, host):
    with Memory(root, plugins=[host], clock=clock) as memory:
        guardian.adopt(memory.workspace)
        yield memory


def restart(memory):
    memory.workspace.hooks.strict(hookspecs.hosts.host_started, memory.workspace)


def test_a_missing_job_is_created_once_and_a_disabled_one_is_left(memory, host):
    lost = host.present.pop("backup")
    host.present["digest"] = HostJob("digest", "Digest", enabled=False)
    restart(memory)
    restart(memory)
    assert host.added == [lost]
    levels = {each.name: each.level for each in preflight(memory.workspace, True)}
    assert [levels[f"job:{key}"] for key in ("backup", "digest", "sync")] == ["ok", "warn", "ok"]


def test_a_failed_listing_creates_nothing(memory, host):
    host.present, host.broken = {}, True
    restart(memory)
    assert "timed out" in guardian.guard(memory.workspace, restore=True).error
    memory.tick()
    assert not host.added and not host.messages
    host.broken = False
    memory.tick()
    assert len(host.added) == 3  # the restart's repair was only put off


def test_a_job_that_vanishes_between_restarts_raises_one_alert_until_it_is_dropped(memory, host):
    del host.present["digest"]
    memory.tick()
    memory.tick()
    assert not host.added and len(host.messages) == 1 and "`Digest` is missing" in host.messages[0]
    guardian.drop(memory.workspace, "Digest")
    memory.tick()
    restart(memory)
    assert not host.added and "cleared" in host.messages[1]


def test_our_own_job_is_kept_without_being_adopted(memory, host):
    host.required = [HostJob("openclaw-memory:tick", "tick")]
    restart(memory)
    assert host.added == host.required
    assert "openclaw-memory:tick" not in [job.key for job in guardian.adopt(memory.workspace)]


def test_the_commands_without_a_scheduler(cli):
    assert "No jobs are declared" in cli("guardian")
    assert "no host that has a scheduler" in cli("guardian", "adopt", code=1)
    assert "no single job `x`" in cli("guardian", "drop", "x", code=1)
