"""Splitting a command's arguments into options and operands."""


class Options:
    """`valued` lists the options that take a value. With `stop`, the first operand ends the options."""

    def __init__(self, args: list[str], valued: str = "", *, stop: bool = False) -> None:
        self.given: list[tuple[str, str]] = []
        self.operands: list[str] = []
        takes_a_value = valued.split()
        rest = iter(args)
        for arg in rest:
            if arg == "--":
                self.operands += rest
            elif len(arg) < 2 or arg[0] != "-":
                self.operands.append(arg)
                if stop:
                    self.operands += rest
            elif arg[1] == "-" or arg in takes_a_value:  # `--name=value`, `--name value` or `-n value`
                name, equals, value = arg.partition("=")
                if name in takes_a_value and not equals:
                    value = next(rest, "")
                self.given.append((name, value))
            else:  # `-rf`, `-nvalue` or `-rn value`
                for end, letter in enumerate(arg[1:], 2):
                    if f"-{letter}" in takes_a_value:
                        self.given.append((f"-{letter}", arg[end:] or next(rest, "")))
                        break
                    self.given.append((f"-{letter}", ""))

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        return [value for name, value in self.given if name in wanted]

    def last(self, names: str) -> str:
        values = self.values(names)
        return values[-1] if values else ""


def without_first(words: list[str], *optional: str) -> list[str]:
    """Drop a first word that changes nothing, as `compose` in `docker compose exec`."""
    return words[1:] if words and words[0] in optional else words
