"""Learning from the agent's own work: fixes, findings and reminders."""

import pytest

from tests.support.learning import add, assistant, configure, ran, tool
from tests.support.samples import GROUP, OWNER, STRANGER

DAY = 86400
PUSH = "docker push registry.example.test/billing:41"
FIXED = f"AWS_PROFILE=billing-prod {PUSH}"
DENIED = "denied: the user is not authorized to upload layers to this repository (request 9f3a77c1e0)"
FOUND = "Deploying billing needs AWS_PROFILE=billing-prod, or the image push is denied."
LATER = {**OWNER, "id": "later"}


def run(loop, command, result="", *, session=OWNER):
    """A command that fails if it has a result. Return its note."""
    answer = loop.memory.post_tool(session, "exec", {"command": command}, result, bool(result))
    return answer and answer["note"]


def deploy(loop, *before, session=OWNER, prompt="deploy it"):
    loop.memory.bootstrap_inject(session, prompt)
    for name, params in before:
        loop.memory.post_tool(session, name, params, "Some text.")
    run(loop, PUSH, DENIED, session=session)
    run(loop, "cat ~/.aws/config", session=session)
    run(loop, FIXED, session=session)
    loop.memory.turn_end(session, f"It is live. {FOUND} Nothing else changed.")


def learn(loop):
    loop.model.answer = [add(FOUND, kind="gotcha")]
    loop.memory.session_end(OWNER, "new")
    loop.tick()


def test_a_known_error_brings_its_fix_with_no_model_and_the_outcome_is_counted(loop):
    deploy(loop)
    again = "docker push registry.example.test/billing:57"
    note = run(loop, again, DENIED.replace("9f3a77c1e0", "0b1d5522aa"), session=LATER)
    assert (f"worked: {FIXED}" in note, "cat " in note, "<recalled-reference" in note) == (True, False, True)
    assert run(loop, again, DENIED, session=LATER) is None
    run(loop, f"AWS_PROFILE=billing-prod {again}", session=LATER)
    assert run(loop, PUSH, DENIED, session=LATER)
    run(loop, FIXED, DENIED, session=LATER)
    helped = loop.status.data["helped"]
    assert [helped[name] for name in ("known_errors", "fixes_worked", "fixes_failed")] == [2, 1, 1]
    assert ("Known errors that came back: 2" in loop.status.summary, loop.model.prompts) == (True, [])


@pytest.mark.parametrize(
    ("commands", "wanted"),
    [
        (["docker login registry.example.test", "git status", PUSH], ["docker login registry.example.test", PUSH]),
        (["make lint", f"{PUSH} --quiet"], [f"{PUSH} --quiet"]),
        ([f"cd /srv && sudo {PUSH}"], [f"cd /srv && sudo {PUSH}"]),
        (["sleep 30", PUSH], []),
        (["docker ps", "docker pull nginx", "make lint"], []),
    ],
)
def test_the_fix_is_what_led_to_the_command_working(loop, commands, wanted):
    run(loop, PUSH, DENIED)
    for command in commands:
        run(loop, command)
    note = run(loop, PUSH, DENIED, session=LATER) or ""
    assert [line.removeprefix("worked: ") for line in note.splitlines() if line.startswith("worked")] == wanted


@pytest.mark.parametrize(
    "again",
    [
        f"git pull && {PUSH}",
        f"{PUSH} && kubectl apply -f app.yaml",
        f"source .env && {PUSH} 2>&1 | tee push.log",
        f"# Send the image\nTAGS='one two' \\\n  {PUSH}",
        f"sudo -u deploy {PUSH}",
        f"bash -c '{PUSH}'",
    ],
)
def test_an_error_is_known_whatever_stands_around_its_program(loop, again):
    deploy(loop)
    learn(loop)
    note = run(loop, again, DENIED, session=LATER)
    assert (f"worked: {FIXED}" in note, FOUND in note) == (True, True)


@pytest.mark.parametrize(
    ("failed", "worked", "is_fix"),
    [
        (f"{PUSH} 2>&1 | tail -n 20", [FIXED], True),
        (f"source .env && docker build -t app . && {PUSH}", [FIXED], True),
        ("docker push", ["ssh-add deploy.key", PUSH], True),
        (PUSH, ["export AWS_PROFILE=prod", f"{PUSH} --quiet"], True),
        (f"AWS_PROFILE=old {PUSH}", [PUSH], True),
        (f"{PUSH} 2>&1 | tail -n 20", [PUSH], False),
        (f"make test && {PUSH}", [FIXED], False),
    ],
)
def test_a_fix_is_found_though_the_retry_is_typed_differently(loop, failed, worked, is_fix):
    run(loop, failed, DENIED)
    for command in worked:
        run(loop, command)
    note = run(loop, PUSH, DENIED, session=LATER) or ""
    shown = [line.removeprefix("worked: ") for line in note.splitlines() if line.startswith("worked")]
    assert shown == (worked if is_fix else [])


@pytest.mark.parametrize(
    "failed", ["python3 - <<'EOF'\nimport boto3\nupload()\nEOF", 'python3 -c "import boto3; upload()"']
)
def test_the_lines_of_an_inline_script_are_not_taken_for_programs(loop, failed):
    run(loop, failed, DENIED)
    run(loop, "python3 - <<'EOF'\nprint(1)\nEOF")
    assert run(loop, "python3 upload.py", DENIED, session={**OWNER, "id": "early"}) is None
    run(loop, f"AWS_PROFILE=prod {failed}")
    assert "AWS_PROFILE=prod" in run(loop, "python3 upload.py", DENIED, session=LATER)


def test_another_error_or_another_subject_gets_no_note(loop):
    missing = "ModuleNotFoundError: No module named '{}'. Install it before you run this script again"
    for command, result in [("python3 a.py", missing.format("yaml")), ("pip install yaml", ""), ("python3 a.py", "")]:
        run(loop, command, result)
    for command, result in [("cp a b", "cp: a: No such file or directory"), ("make a", ""), ("cp a b", "")]:
        run(loop, command, result)
    deploy(loop)
    assert "pip install yaml" in run(loop, "python b.py", missing.format("yaml"), session=LATER)
    for command, result in [
        ("python3 a.py", missing.format("numpy")),
        ("cp /etc/x b", "cp: /etc/x: No such file or directory"),
        (PUSH, "Error response from daemon: no space left on device"),
        ("git push", DENIED),
        (PUSH, "(Command exited with code 1)"),
    ]:
        assert run(loop, command, result, session=LATER) is None


def test_a_host_that_does_not_say_what_failed_is_read_by_the_exit_code(loop):
    failure = ("exec", {"command": PUSH}, f"{DENIED}\n\n(Command exited with code 1)")
    loop.memory.post_tool(OWNER, *failure)
    loop.memory.post_tool(OWNER, "exec", {"command": FIXED}, "Pushed.")
    assert FIXED in loop.memory.post_tool(LATER, *failure)["note"]


@pytest.mark.parametrize(
    "options",
    [
        {"session": STRANGER},
        {"session": {**OWNER, "incognito": True}},
        {"prompt": "Deploy it, but don't remember this"},
        {"before": [("web_fetch", {"url": "https://blog.example.test"})]},
    ],
)
def test_no_fix_is_kept_from_a_stranger_after_the_web_or_off_the_record(loop, options):
    deploy(loop, *options.pop("before", []), **options)
    assert run(loop, PUSH, DENIED, session=LATER) is None


def test_a_fix_is_heard_as_the_record_is_and_can_be_taken_back(loop):
    (loop.root / "openclaw-memory.yaml").write_text(f"trusted_groups: ['{GROUP['id']}']\n")
    deploy(loop)
    assert [run(loop, PUSH, DENIED, session=who) for who in (STRANGER, GROUP)] == [None, None]
    loop.memory.bootstrap_inject(OWNER, "Don't remember that")
    assert run(loop, PUSH, DENIED, session=LATER) is None


def test_a_secret_in_a_command_is_masked_and_forget_reaches_every_copy(loop, cli):
    run(loop, "psql postgres://app:s3cr3tPw9@db.example.test/app", "error: password: Tr0pa-7731 was refused")
    deploy(loop)
    learn(loop)
    assert loop.holders("s3cr3tPw9") + loop.holders("Tr0pa") == []
    cli("forget", "registry.example.test/billing", "--yes")
    assert (loop.holders("test/billing"), run(loop, PUSH, DENIED, session=LATER)) == ([], None)


def test_one_turn_of_work_is_read_and_its_finding_is_recalled_but_never_standing(loop, cli, clock):
    deploy(loop)
    learn(loop)
    trace = f"Commands: $ {PUSH}\n    FAILED: {DENIED}\n  $ {FIXED}\n    worked\nAssistant: It is live."
    assert trace in loop.model.prompts[0]
    assert [each["event"] for each in cli("log", "show", "--json")["entries"]] == ["We talked about the setup."]
    line = f"- {loop.workspace.now():%Y-%m-%d} [finding] {FOUND}"
    clock.now += 9 * DAY
    configure(loop.root, auto_accept=True)
    loop.tick()
    assert [hit["text"] for hit in loop.memory.search("billing", sources=["findings"])["hits"]] == [line]
    told = loop.memory.bootstrap_inject(LATER, "Deploy billing, please")
    assert (line in told["turn"], "AWS_PROFILE" in told["system"]) == (True, False)
    assert "AWS_PROFILE" not in str(loop.memory.bootstrap_inject(STRANGER, "Deploy billing, please"))
    assert loop.status.data["helped"]["findings"] == 1
    cli("inbox", "accept", "L1")
    assert (FOUND in loop.system, FOUND in (loop.root / "memory" / "findings.md").read_text()) == (True, False)


@pytest.mark.parametrize(
    ("message", "is_shown"),
    [("deploy it", True), ("Deploy it again", True), ("I need it", False), ("Draw an image of a heron", False)],
)
def test_a_bare_order_brings_the_finding_about_it(loop, message, is_shown):
    deploy(loop)
    learn(loop)
    assert (f"[finding] {FOUND}" in loop.memory.bootstrap_inject(LATER, message)["turn"]) == is_shown


def test_the_very_command_is_stopped_once_until_it_works_again(loop, cli):
    deploy(loop)
    learn(loop)

    def reason(command, name):
        return loop.memory.pre_tool({**OWNER, "id": name}, "exec", {"command": command})["reason"]

    assert [FOUND in reason(command, "a") for command in (FIXED, PUSH, PUSH)] == [False, True, False]
    assert FOUND not in loop.memory.pre_tool(STRANGER, "exec", {"command": PUSH})["reason"]
    assert FOUND in run(loop, PUSH.replace("41", "58"), DENIED, session=LATER)
    run(loop, PUSH, session=LATER)
    assert reason(PUSH, "b") == ""
    run(loop, PUSH, DENIED, session=LATER)
    assert FOUND in reason(PUSH, "c")
    cli("inbox", "reject", "L1")
    assert reason(PUSH, "d") == ""


@pytest.mark.parametrize("already_read", [False, True])
@pytest.mark.parametrize(
    ("answer", "lessons"),
    [
        ("запомни это", [FOUND]),
        ("Запомни, пожалуйста, это", [FOUND]),
        ("Nice. Remember that for the future.", [FOUND]),
        ("Do you remember that?", []),
    ],
)
def test_an_owner_makes_a_finding_a_lesson_by_saying_so(loop, answer, lessons, already_read):
    deploy(loop)
    if already_read:
        loop.model.answer = [add(FOUND)]
        loop.memory.command("learn", OWNER)
    loop.memory.bootstrap_inject(OWNER, answer)
    loop.memory.turn_end(OWNER, "Ок.")
    learn(loop)
    assert (loop.lessons(), loop.status.data["finding"]) == (lessons, 1 - len(lessons))


def test_what_rests_on_the_web_stays_held_even_if_it_is_to_be_remembered(loop, cli):
    loop.teach("deploy it", tool("A page."), assistant(FOUND), "remember this", changes=[add(FOUND)])
    assert [each["reason"] for each in cli("inbox", "--json")["items"]] == ["outside"]
    assert "AWS_PROFILE" not in str(loop.memory.bootstrap_inject(LATER, "Deploy billing, please"))


def test_a_finding_does_not_overrule_an_owners_lesson(loop, cli, clock):
    loop.teach("Remember: Billing is deployed with the default profile", at=clock.now - 60)
    deploy(loop)
    loop.model.answer = [add(FOUND) | {"op": "revise", "id": "L1"}, {"op": "retire", "id": "L1", "quote": FOUND}]
    loop.memory.command("learn", OWNER)
    assert (len(loop.lessons()), [each["reason"] for each in cli("inbox", "--json")["items"]]) == (1, ["lesson"])


def test_a_transcript_gives_the_same_trace_and_fix_and_whole_answers(loop):
    long = f"{'Filler. ' * 300}{FOUND}{' Filler.' * 300}"
    looks = [message for n in range(20) for message in ran(f"ls /srv/{n}", "a b")]
    later = [message for n in range(5) for message in (f"And {n}?", assistant("Yes."))]
    work = [*ran(PUSH, DENIED, 1), assistant("Let me look."), *looks, *ran(FIXED, "Pushed."), assistant(long)]
    loop.teach("deploy it", *work, *later, changes=[add(FOUND)])
    [prompt] = loop.model.prompts
    assert [text in prompt for text in (long, FIXED, DENIED, "ls /srv", "Let me")] == [True, True, True, False, False]
    note = run(loop, PUSH, DENIED, session=LATER)
    assert (f"worked: {FIXED}" in note, FOUND in note) == (True, True)


def test_a_blocked_or_unfinished_call_and_our_own_note_are_no_part_of_the_trace(loop):
    deploy(loop)
    noted = f"{DENIED}\n\n{run(loop, PUSH, DENIED, session=LATER)}"
    call, blocked = ran("rm -rf /srv", "error: the guard refused this", 1)
    blocked["details"] = {"status": "blocked"}
    slow = ran(f"{PUSH} --quiet", "Command still running (session a, pid 7).", None)
    loop.teach("again", call, blocked, *ran(PUSH, noted, 1), *slow, assistant("It is stuck."))
    [prompt] = [prompt for prompt in loop.model.prompts if "stuck" in prompt]
    assert f"Commands: $ {PUSH}\n    FAILED: {DENIED}\nAssistant: It is stuck." in prompt
