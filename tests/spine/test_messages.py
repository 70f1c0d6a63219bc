"""The Russian catalogue is whole and current, and no message can fail when it is filled in."""

import ast
import gettext
import io
import re
from string import Formatter

import pytest

from openclaw_memory.language import speaking, tr, tr_count
from openclaw_memory.system import background
from scripts import messages

TREES = {path.relative_to(messages.PACKAGE): ast.parse(path.read_text()) for path in messages.PACKAGE.rglob("*.py")}


@pytest.fixture(scope="module")
def catalogue():
    return messages.stored()


def names_in(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name is not None}


def calls(tree, *functions):
    return [node for node in ast.walk(tree) if isinstance(node, ast.Call) and getattr(node.func, "id", "") in functions]


def test_no_message_is_missing_or_stale(catalogue):
    in_source = {message.id for message in messages.updated(catalogue)}
    assert {message.id for message in catalogue} == in_source, "run `python -m scripts.messages`"
    assert messages.untranslated(catalogue) == []


def test_the_compiled_catalogue_is_current(catalogue):
    def entries(data):
        found = gettext.GNUTranslations(io.BytesIO(data))._catalog
        return {key: text for key, text in found.items() if key}

    assert entries(messages.MO.read_bytes()) == entries(messages.compiled(catalogue))


def test_a_translation_is_russian_and_has_the_values_of_its_english(catalogue):
    wrong = []
    for message in list(catalogue)[1:]:
        english = message.id[1] if message.pluralizable else message.id
        for form in message.string if message.pluralizable else [message.string]:
            # Russian says 21 as it says 1, so no form may leave out a number that the English plural has.
            if names_in(form) != names_in(english) or not re.search("[а-яё]", form, re.IGNORECASE):
                wrong.append((english, form))
    assert wrong == []


def test_each_call_gives_the_values_that_its_message_names():
    wrong = []
    for path, tree in TREES.items():
        for call in calls(tree, "tr", "tr_count"):
            is_counted = call.func.id == "tr_count"
            texts = call.args[:2] if is_counted else call.args[:1]
            given = {keyword.arg for keyword in call.keywords}
            if any(isinstance(text, ast.JoinedStr | ast.BinOp | ast.IfExp) for text in texts):
                wrong.append(f"{path}:{call.lineno} builds its message, so the catalogue cannot hold it")
            elif None not in given and all(isinstance(text, ast.Constant) for text in texts):
                named = set().union(*(names_in(text.value) for text in texts))
                if (named - {"count"} if is_counted else named) != given:
                    wrong.append(f"{path}:{call.lineno} names {named} and gives {given}")
    assert wrong == []


def test_nothing_is_translated_at_import_when_the_language_is_unknown():
    early = []
    for path, tree in TREES.items():
        functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
        bodies = [statement for function in functions for statement in function.body]
        bodies += [node.body for node in ast.walk(tree) if isinstance(node, ast.Lambda)]
        late = {call for body in bodies for call in calls(body, "tr", "tr_count")}
        early += [f"{path}:{call.lineno}" for call in calls(tree, "tr", "tr_count") if call not in late]
    assert early == []


def test_no_error_for_people_is_left_out_of_the_catalogue():
    """Only the protocols' own errors, which programmers read before any workspace is known, stay English."""
    protocols = {"doors/hook.py", "doors/rpc.py", "doors/mcp.py", "doors/cli/demo.py", "hosts/terminal/payloads.py"}
    english = []
    for path, tree in TREES.items():
        for call in calls(tree, "Problem", "StateUnavailable", "ModelUnavailable"):
            parts = getattr(call.args[0], "values", call.args[:1])  # those of an f-string, or the argument itself
            written = "".join(part.value for part in parts if isinstance(part, ast.Constant))
            if re.search(r"[a-z]+ [a-z]+", written) and str(path) not in protocols:
                english.append(f"{path}:{call.lineno}")
    assert english == []


def test_braces_in_a_value_stay_text():
    assert tr("There is no command /{name}.", name="{x}") == "There is no command /{x}."
    assert tr_count("{count} {kind}", "{count} of {kind}", 2, kind="{0}") == "2 of {0}"


def test_the_language_follows_work_into_other_threads_and_ends_with_its_block():
    def say(_=None):
        return tr("There is no command /{name}.", name="x")

    said = []
    with speaking("ru"), background.pool(2) as pool:
        said += pool.map(say, [1])
        thread = background.thread(lambda: said.append(say()))
        thread.start()
        thread.join()
    assert said == ["Команды /x нет."] * 2
    assert say() == "There is no command /x."
