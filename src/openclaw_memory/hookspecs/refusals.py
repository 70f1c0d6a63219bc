"""Whose fault it is when a model refuses. Every implementation of `learning.model` must decide that alike."""

import re

from openclaw_memory.errors import Problem
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.secrets import redact

from .learning import SAID, ModelUnavailable

# "prompt is too long", "maximum context length", "blocked by the content filter"; but not "took too long".
_ABOUT_THE_TEXT = (
    r"(?i)(?<!took )too (long|large)|context.(length|window|size)|prompt length|input token count"
    r"|content.(filter|policy|exists risk)|(input|prompt) was flagged|invalid_prompt|prompt.injection"
)


def model_failure(cause: str, said: str) -> Problem:
    """A refusal, in the provider's words. The work stays queued unless the refusal is about this very text.

    Statuses cannot tell: a wrong key, an empty balance and an overlong prompt are each a 400 somewhere.
    """
    is_rate_limit = "per min" in said  # "too large for this many tokens per minute"
    kind = Problem if re.search(_ABOUT_THE_TEXT, said) and not is_rate_limit else ModelUnavailable
    return kind(cause + SAID + one_line(redact(said))[:300])
