"""Walking a shell command's syntax tree as bash would run it, without running anything."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import machinery, util
from itertools import islice, product

from tree_sitter import Language, Node, Parser

from . import network, programs
from .context import Shell
from .effects import UNKNOWN, Effects, is_vague
from .paths import expand


def _grammar() -> Language:
    """Load the extension alone: its package imports `importlib.resources`, which costs a one-shot hook 6 ms."""
    package = util.find_spec("tree_sitter_bash")
    spec = package and machinery.PathFinder.find_spec("tree_sitter_bash._binding", package.submodule_search_locations)
    if not spec or not spec.loader:
        raise ImportError("tree-sitter-bash is missing; install openclaw-memory again")
    binding = util.module_from_spec(spec)
    spec.loader.exec_module(binding)
    return Language(binding.language())


_BASH = _grammar()
_MAX_DEPTH = 8
_MAX_WORDS = 256
_MAX_STEPS = 20_000
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_MAX_VALUE = 2**20
# Quoted, and still several words: "$@", "${files[@]}", "$(find ...)"
_QUOTED_LIST = r'"\$(@|\{@\}|\{\w+\[@\]\}|\(find .*\))"'
_ITEM = r"\$\{(?P<name>\w+)\[(?P<index>\d{1,4})\]\}"  # ${files[2]}
# $name, ${files[@]}, ${name:-default}, ${name%.md}
_VARIABLE = r"(?s)\$\{?(?P<name>\w+|[@*])(?:\[[@*]\])?(?:(?P<operator>:?[-=?]|%%?|##?)(?P<operand>.*?))?\}?"
_WILDCARD = r"[*?\[]"
_ESCAPE = r"\\(.)"
_ESCAPE_IN_QUOTES = r'\\(["$`\\])|\\\n'
_BRACES = r"\{([^{}\s]*,[^{}\s]*|\d{1,9}\.\.\d{1,9})\}"  # {a,b} or {1..3}


class TooLong(Exception):
    """The command has more steps than the guard follows."""


class Interpreter(Shell):
    def __init__(self, effects: Effects, cwd: str, variables: dict[str, str] | None = None) -> None:
        super().__init__(effects, cwd, variables)
        self._functions: dict[str, Node] = {}
        self._depth = 0
        self._steps = iter(range(_MAX_STEPS))

    def run(self, script: str, stdin: str = "") -> str:
        return self._nested(Parser(_BASH).parse(script.encode(errors="replace")).root_node, stdin)

    def call(self, argv: list[str], stdin: str = "") -> str:
        if next(self._steps, None) is None:
            raise TooLong
        if argv and (function := self._functions.get(argv[0])):
            return self.child(arguments=argv)._nested(function, stdin)
        return programs.run(self, argv, stdin) if argv else ""

    def _nested(self, node: Node, stdin: str) -> str:
        if self._depth >= _MAX_DEPTH:
            return UNKNOWN
        self._depth += 1
        output = self._statement(node, stdin)
        self._depth -= 1
        return output

    def _statement(self, node: Node, stdin: str, extra: Sequence[str] = ()) -> str:
        """`extra` are arguments that follow a redirection, which the grammar hangs on the redirection."""
        kind = node.type
        if kind in ("command", "redirected_statement"):
            return self._command(node, stdin, extra)
        if kind == "variable_assignment":
            name = node.child_by_field_name("name")
            value = node.child_by_field_name("value")
            self.variables[_text(name)] = " ".join(self._words(value)) if value else ""
        elif kind == "pipeline":
            *first, last = node.named_children
            for part in first:
                stdin = self.child()._statement(part, stdin)
            return self.child()._statement(last, stdin, extra)
        elif kind == "for_statement":
            values = [word for value in node.children_by_field_name("value") for word in self._words(value)]
            for word in values[:_MAX_WORDS] or [UNKNOWN]:
                self.variables[_text(node.child_by_field_name("variable"))] = word
                self._statement(node.named_children[-1], stdin)
            return UNKNOWN
        elif kind == "while_statement" and len(stdin.splitlines()) > 1:
            for line in stdin.splitlines()[:_MAX_WORDS]:
                self._statement(node, line)
            return UNKNOWN
        elif kind == "function_definition":
            self._functions[_text(node.child_by_field_name("name"))] = node.named_children[-1]
        elif kind in _REDIRECTS:
            self._input([node], "", [])
        elif kind != "comment":
            shell = self.child() if kind == "subshell" or kind in _SUBSTITUTIONS else self
            parts = node.named_children
            while parts and parts[0].type == "list":  # a long `a && b && c` nests too deeply for recursion
                parts[:1] = parts[0].named_children
            return "".join([shell._statement(part, stdin, extra if part is parts[-1] else ()) for part in parts])
        return ""

    def _command(self, node: Node, stdin: str, extra: Sequence[str]) -> str:
        redirects = [part for part in node.named_children if part.type in _REDIRECTS]
        heredocs = [redirect for redirect in redirects if redirect.type == "heredoc_redirect"]
        after = [part for heredoc in heredocs for part in heredoc.named_children]  # what follows `<<EOF` on its line
        redirects += [part for part in after if part.type in _REDIRECTS]
        more: list[str] = []
        stdin = self._input(redirects, stdin, more)
        if node.type == "command":
            output = self._simple_command(node, stdin, [*more, *extra])
        else:
            body = node.child_by_field_name("body")
            output = self._statement(body, stdin, [*more, *extra]) if body else ""
        for redirect in redirects:
            output = self._output(redirect, output)
        for part in after:
            if part.type in ("pipeline", "command", "list", "redirected_statement"):
                output = self._statement(part, output)
        return output

    def _simple_command(self, node: Node, stdin: str, extra: list[str]) -> str:
        argv = []
        for part in node.named_children:
            if part.type in ("variable_assignment", "subshell"):
                self._statement(part, stdin)
            elif part.type not in _REDIRECTS:
                argv += self._words(part)
        started_in = self.cwd
        is_first = not self.effects.programs and not self.remote
        output = self.call(argv + extra, stdin)
        is_an_unchecked_cd = is_first and argv[:1] == ["cd"] and node.parent and node.parent.type == "program"
        if is_an_unchecked_cd and not is_vague(self.cwd) and not next(expand(self.cwd), None):
            self.cwd = started_in  # `cd typo; rm *` runs where it started
        return output

    def _input(self, redirects: list[Node], stdin: str, more: list[str]) -> str:
        """The input after these redirections. Arguments that follow one are added to `more`."""
        for node in redirects:
            if node.type == "herestring_redirect":
                stdin = " ".join(self._words(node.named_children[-1])) + "\n"
            elif node.type == "heredoc_redirect":
                body = next((part for part in node.named_children if part.type == "heredoc_body"), None)
                stdin = self._interpolate(body) if body else ""
            elif targets := node.children_by_field_name("destination"):
                more += [word for target in targets[1:] for word in self._words(target)]
                if _operator(node) == "<" and targets[0].type == "process_substitution":
                    stdin = self._statement(targets[0], "")
                elif _operator(node) == "<":
                    stdin = programs.contents(self, self._target(targets[0]))
        return stdin

    def _output(self, node: Node, output: str) -> str:
        """Follow a redirection, and return the output that is left."""
        operator = _operator(node)
        target = node.child_by_field_name("destination")
        if node.type != "file_redirect" or ">" not in operator or target is None:
            return output
        word = self._target(target)
        if operator == ">&" and (word.isdigit() or word == "-"):
            return output
        takes_errors = _text(node.child_by_field_name("descriptor")) not in ("", "1")
        self.write("append" if ">>" in operator else "write", word, UNKNOWN if takes_errors else output)
        return output if takes_errors else ""

    def _target(self, node: Node) -> str:
        word = " ".join(self._words(node))
        if word.startswith(("/dev/tcp/", "/dev/udp/")):
            self.reach(network.host_of(word.split("/")[3]))
        return word

    def _words(self, node: Node) -> list[str]:
        """The arguments that a word becomes. Wildcards stay as they are."""
        kind = node.type
        if kind in ("command_name", "array"):
            return [word for part in node.named_children for word in self._words(part)]
        if kind in ("simple_expansion", "expansion", "command_substitution"):
            return self._split(self._value(node))
        if kind == "string" and re.fullmatch(_QUOTED_LIST, _text(node)):
            return self._split(self._value(node))
        value = self._value(node)
        if kind in ("concatenation", "brace_expression") and "{" in value:
            return list(islice(_braces(value), _MAX_WORDS))
        return [value]

    def _split(self, value: str) -> list[str]:
        whole = value.startswith("/") and " " in value and os.path.lexists(value.replace("\0", ""))
        return [value] if whole else value.split()  # a path with a space was meant as one word

    def _value(self, node: Node) -> str:
        kind = node.type
        text = _text(node)
        if kind == "raw_string":
            return text[1:-1]
        if kind == "ansi_c_string":
            return programs.unescape(text[2:-1])
        if kind == "string":
            return self._interpolate(node)[1:-1]
        if kind in ("concatenation", "translated_string"):
            return "".join(self._value(part) for part in node.children if kind == "concatenation" or part.is_named)
        if kind in _SUBSTITUTIONS:
            output = self._statement(node, "").rstrip("\n")
            return output if kind == "command_substitution" else "/dev/fd/63"
        if kind in ("simple_expansion", "expansion"):
            return self._variable(node, text)
        if kind == "arithmetic_expansion":
            return UNKNOWN
        return re.sub(_ESCAPE, r"\1", text) if "\\" in text else text

    def _variable(self, node: Node, text: str) -> str:
        if item := re.fullmatch(_ITEM, text.strip()):
            items = self.variables.get(item["name"], "").split()
            index = int(item["index"])
            return items[index] if index < len(items) else UNKNOWN
        match = re.fullmatch(_VARIABLE, text.strip())
        if match is None:
            return UNKNOWN
        value = self.cwd if match["name"] == "PWD" else self.variables.get(match["name"])
        operator = match["operator"] or ""
        operand = match["operand"]
        if operator.startswith(("%", "#")):
            if value is None or re.search(_WILDCARD, value + operand):
                return UNKNOWN
            return value.removesuffix(operand) if operator.startswith("%") else value.removeprefix(operand)
        if value is not None:
            return value[:_MAX_VALUE]
        if operator.endswith(("-", "=")):  # it has a default
            return "".join(map(self._value, node.named_children[1:]))
        return UNKNOWN

    def _interpolate(self, node: Node) -> str:
        """A double-quoted string or a here-document, with its expansions made."""
        source = node.text or b""
        done = 0
        pieces = []
        for part in node.named_children:
            if not part.type.endswith("_content"):
                start = part.start_byte - node.start_byte
                spaces = re.match(r"\s*", _text(part))  # the grammar counts a space before `$` as part of it
                pieces += [_unquote(source[done:start]), spaces[0] if spaces else "", self._value(part)]
                done = part.end_byte - node.start_byte
        rest = source[done:]
        pieces.append(_unquote(rest) if node.type == "string" else rest.decode(errors="replace"))
        return "".join(pieces)


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _operator(redirect: Node) -> str:
    return "".join(_text(part) for part in redirect.children if not part.is_named or part.is_error)


def _unquote(data: bytes) -> str:
    text = data.decode(errors="replace")
    return re.sub(_ESCAPE_IN_QUOTES, r"\1", text) if "\\" in text else text


def _braces(word: str) -> Iterator[str]:
    """The words that `a{b,c}` and `a{1..3}` stand for."""
    pieces = re.split(_BRACES, word)  # every second one stood in braces
    choices = [_choices(piece) if index % 2 else [piece] for index, piece in enumerate(pieces)]
    return map("".join, product(*choices))


def _choices(braced: str) -> list[str]:
    with suppress(ValueError):
        first, last = braced.split("..")
        width = len(first) if first.startswith("0") else 0
        return [f"{number:0{width}}" for number in range(int(first), int(last) + 1)[:_MAX_WORDS]]
    return braced.split(",")
