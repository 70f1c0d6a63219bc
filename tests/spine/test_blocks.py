"""Our block changes nothing outside its markers."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_memory import Problem
from openclaw_memory.system.blocks import CORE_BLOCK, LESSONS_BLOCK

PATH = Path("AGENTS.md")
TEXT = st.lists(st.sampled_from(["\n", "\r\n", "---\n", "a: b\n", "\ufeff", "я", " "]) | st.text(max_size=5)).map(
    "".join
)
BODY = st.lists(st.sampled_from([CORE_BLOCK.end, CORE_BLOCK.start, LESSONS_BLOCK.end, "\n", "x", "\\1"])).map("".join)


@given(TEXT, BODY, BODY)
def test_putting_and_cutting_gives_the_users_bytes_back(text, first, second):
    once = CORE_BLOCK.put(text, first, PATH)
    assert CORE_BLOCK.put(once, first, PATH) == once
    assert CORE_BLOCK.cut(CORE_BLOCK.put(once, second, PATH), PATH) == text
    assert LESSONS_BLOCK.span(once, PATH) is None


def test_the_block_goes_below_a_bom_and_front_matter_with_the_files_line_endings():
    text = CORE_BLOCK.put("\ufeff---\r\ntitle: x\r\n---\r\nMine\r\n", "a\nb", PATH)
    assert text == f"\ufeff---\r\ntitle: x\r\n---\r\n{CORE_BLOCK.start}\r\na\r\nb\r\n{CORE_BLOCK.end}\r\n\r\nMine\r\n"


def test_a_block_of_a_newer_format_is_refused():
    with pytest.raises(Problem, match="newer"):
        CORE_BLOCK.put(f"{CORE_BLOCK.start.replace('v1', 'v2')}\n{CORE_BLOCK.end}", "x", PATH)
