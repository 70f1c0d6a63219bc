import pytest

from tests.support.samples import OWNER


@pytest.fixture
def say(memory, clock):
    """One whole turn, a minute after the last. Returns the text that was added to its prompt."""

    def say(prompt, reply="Noted.", session=OWNER):
        clock.now += 60
        turn = memory.bootstrap_inject(session, prompt)["turn"]
        memory.turn_end(session, reply)
        return turn

    return say


@pytest.fixture
def ask(memory):
    """What the second message of a new conversation is shown."""

    def ask(prompt, session=OWNER):
        memory.session_end(session, "new")
        memory.bootstrap_inject(session, "hello")
        return memory.bootstrap_inject(session, prompt)["turn"]

    return ask


@pytest.fixture
def holders(root):
    """The workspace's files that hold a text, in any case."""

    def holders(text):
        files = (path for path in root.rglob("*") if path.is_file())
        return [path.name for path in files if text.lower().encode() in path.read_bytes().lower()]

    return holders


@pytest.fixture
def kept(workspace):
    """The texts of all recorded messages."""
    from openclaw_memory.episodic.record import store

    return lambda: [message.text for message in store.messages(store.parts(workspace))]
