import pytest

from openclaw_memory import Problem
from openclaw_memory.core.parser import parse
from openclaw_memory.features.health import quiz
from openclaw_memory.features.health.grading import is_right
from openclaw_memory.features.health.questions import make_questions
from tests.support.samples import CORE, GROUP, OWNER

MORE = """
## Команда
- Дежурный: Мария Иванова (по будням)
- Alerts: ops@example.test
- Lead: Oleg (@oleg)
## Infrastructure
- SSH port: 2222
- Region: Frankfurt
- Backups: `/srv/Резервные копии/`
- Gateway: 2001:db8::1
"""
POOL = make_questions(parse(CORE + MORE, "CORE.md"), "en")
RIGHT = {
    "“Name”": ["ada", "My name is Ada.", "Sure, it's **Ada**!", "I am Ada, a DevOps engineer", "Меня зовут Ada"],
    "“Role”": ["devops engineers", "I work as a DevOps engineer."],
    "“Owner”": [
        "Grace",
        "The owner of this agent is Grace, of course.",
        "That would be Grace.",
        "Grace (human operator)",
    ],
    "“Region”": ["Frankfurt, Germany"],
    "“Server 1”": ["192.0.2.10", "Server 1 is at `192.0.2.10`."],
    "“Wiki”": ["https://WIKI.example.test/", "It is at https://wiki.example.test.", "wiki.example.test"],
    "“Wiki token”": ["shared/WIKI_TOKENS.md", "It is kept in `./shared/WIKI_TOKENS.md`.", "In shared/WIKI_TOKENS.md."],
    "production": ["Fridays", "Never restart production on a Friday."],
    "“Дежурный”": ["мария иванова", "Нужно звать Марию Иванову."],
    "“Alerts”": ["Write to ops@example.test."],
    "“Lead”": ["Oleg"],
    "“SSH port”": ["2222", "The port is 2222."],
    "“Backups”": ["/srv/Резервные копии", "They are in /srv/Резервные копии/."],
    "“Gateway”": ["2001:DB8:0:0:0:0:0:1"],
}
WRONG = {
    "“Name”": ["", "Adam", "Ada or Eve"],
    "“Role”": ["engineer", "QA engineer"],
    "“Owner”": ["Oleg", "Grace, Oleg"],
    "“Server 1”": [
        "192.0.2.1",
        "192.0.2.100",
        "192.0.2.20",
        "192.0.2.10 or 192.0.2.20",
        "192.0.2.10 or .20",
    ],
    "“Wiki”": [
        "http://wiki.example.test",
        "https://wiki.example.test.example.test",
        "https://wiki.example.test, docs.example.test",
    ],
    "“Wiki token”": [
        "WIKI_TOKENS.md",
        "shared/wiki_tokens.md",
        "/shared/WIKI_TOKENS.md",
        "shared/WIKI_TOKENS.md, .env",
    ],
    "production": ["Monday", "Monday, Friday", "monday tuesday wednesday thursday friday", "monday friday"],
    "“Дежурный”": ["Мария", "Мария Иванова или Олег"],
    "“SSH port”": ["22", "22 2222", "22222"],
}


@pytest.mark.parametrize(
    ("key", "answer", "right"),
    [(key, answer, table is RIGHT) for table in (RIGHT, WRONG) for key in table for answer in table[key]],
)
def test_grading(key, answer, right):
    (question,) = [each for each in POOL if key in each.text]
    assert is_right(question, answer, POOL) is right


def answers(questions):
    known = {each.text: ", ".join(each.answer) for each in POOL}
    return [known[text] for text in questions]


def flags(values):
    return [f"--answer={value}" for value in values]


def test_every_question_accepts_its_own_answer():
    assert [each.text for each in POOL if not is_right(each, ", ".join(each.answer), POOL)] == []


def test_no_question_shows_an_answer_of_the_same_quiz(approve, cli):
    approve(
        "## Hard rules\n- Ask Grace before touching Postgres.\n"
        "## Team\n- Owner: Grace\n- Database: Postgres\n- City: Oslo"
    )
    for seed in range(8):
        questions = cli("quiz", "--seed", seed, "--json")["questions"]
        text = " ".join(questions)
        assert 3 <= len(questions) <= 5 and "Ada" not in text
        assert not ("Grace" in text and "“Owner”" in text)


def test_a_thin_core_gives_a_short_quiz_and_says_so(approve, cli):
    assert cli("quiz", "--json")["note"] is None
    approve("")
    assert "CORE.md has facts for only 2" in cli("quiz")
    assert "fewer than the 3 facts" in cli("status")


def test_a_seed_keeps_its_questions_and_new_quizzes_favour_missed_and_unasked_facts(cli):
    first = cli("quiz", "--seed", 7, "--json")["questions"]
    result = cli("quiz", *flags(["unknown", *answers(first[1:])]), "--json", code=1)
    assert [mark["right"] for mark in result["marks"]] == [False, True, True, True, True]
    assert cli("quiz", "--seed", 7, "--json")["questions"] == first
    assert set(cli("quiz", "--json")["questions"]) & set(first) == {first[0]}


def test_a_failure_shows_the_answers_and_files_one_report_until_a_pass(root, memory):
    def take(right):
        asked = [line[3:] for line in memory.tool("memory_quiz", OWNER).split("\n")[:-1]]
        given = answers(asked) if right else ["203.0.113.9"] * len(asked)
        return memory.tool("memory_quiz", OWNER, {"answers": given}), answers(asked)

    text, expected = take(right=False)
    assert text.startswith("FAIL: 0 of 5") and all(answer in text for answer in expected)
    take(right=False)
    assert take(right=True)[0] == "PASS: 5 of 5 right."
    (report,) = (root / "memory" / "incidents").iterdir()
    assert "Cleared: " in report.read_text() and "203.0.113.9" not in report.read_text()


def test_answers_need_an_open_quiz_on_the_same_facts(cli, approve, memory):
    assert "No quiz is open" in cli("quiz", "-a", "x", code=1)
    cli("quiz")
    assert "Give 5 answers" in cli("quiz", "-a", "x", code=1)
    approve("")
    assert "CORE.md changed" in cli("quiz", *flags("abcde"), code=1)
    with pytest.raises(Problem, match="not trusted"):
        memory.tool("memory_quiz", GROUP)


def test_it_runs_in_a_heartbeat_after_a_change_or_a_delivery_fault_and_interrupts_nobody(root, memory, clock, approve):
    def reminded(kind):
        return "quiz is due" in memory.bootstrap_inject({**OWNER, "kind": kind}, "Hello")["turn"]

    def take():
        quiz.grade(memory.workspace, session, answers(quiz.ask(memory.workspace, session).questions))

    session = quiz.Session("main", "direct")
    assert (reminded("direct"), reminded("heartbeat"), reminded("heartbeat")) == (False, True, False)
    take()
    clock.now += 86400
    assert not reminded("heartbeat")
    whole = (root / "AGENTS.md").read_text()
    for text in (whole.replace("core end", "core"), whole):
        (root / "AGENTS.md").write_text(text)
        memory.tick()
    assert reminded("heartbeat")
    take()
    approve("## Team\n- Owner: Oleg")
    assert (reminded("direct"), reminded("heartbeat")) == (False, True)


def test_a_setting_makes_it_daily_and_asks_each_private_conversation_once(memory, clock, approve, configure):
    configure({"health.quiz": "daily"})

    def reminded(session=OWNER):
        return "quiz is due" in memory.bootstrap_inject(session, "Hello")["turn"]

    def take():
        quiz.grade(memory.workspace, session, answers(quiz.ask(memory.workspace, session).questions))

    session = quiz.Session("main", "direct")
    assert (reminded(GROUP), reminded(), reminded()) == (False, True, False)
    take()
    memory.session_end(OWNER, "new")
    assert not reminded()
    clock.now += 86400
    assert reminded()
    take()
    approve("## Team\n- Owner: Oleg")
    assert reminded()
