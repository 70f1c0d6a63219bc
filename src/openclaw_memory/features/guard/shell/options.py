"""Splitting a command's arguments into options and operands."""


class Options:
    """`valued` lists the options that take a value. With `stop`, the first operand ends the options."""

    def __init__(self, args: list[str], valued: str = "", *, stop: bool = False) -> None:
        self.given: list[tuple[str, str]] = []
        self.operands: list[str] = []
        takes, rest = valued.split(), iter(args)
        for arg in rest:
            if arg == "--":
                self.operands += rest
            elif len(arg) < 2 or arg[0] != "-":
                self.operands += [arg, *rest] if stop else [arg]
            elif arg[1] == "-" or arg in takes:
                name, equals, value = arg.partition("=")
                self.given.append((name, next(rest, "") if name in takes and not equals else value))
            else:
                for at, letter in enumerate(arg[1:], 2):
                    if f"-{letter}" in takes:
                        self.given.append((f"-{letter}", arg[at:] or next(rest, "")))
                        break
                    self.given.append((f"-{letter}", ""))

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        return [value for name, value in self.given if name in wanted]
