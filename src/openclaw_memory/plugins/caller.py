"""Calling hooks so that one plugin's failure silences no other.

A call names the hook by its specification, so the type checker sees its arguments and its answers:
`hooks.each(hookspecs.health.status, workspace, detail=True)` is a `list[Panel]`.
"""

import copy
import inspect
import threading
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import ParamSpec, Self, TypeVar

import pluggy

from openclaw_memory.errors import Problem, describe
from openclaw_memory.language import tr, tr_later
from openclaw_memory.system import background
from openclaw_memory.system.state import State

P = ParamSpec("P")
R = TypeVar("R")

PATIENCE = 1.5
"""Seconds that a turn waits for an installed plugin; OpenClaw's forwarder gives up on the whole call after two."""
TURN_HOOKS = frozenset({"bootstrap_inject", "pre_tool", "post_tool", "pre_reply", "turn_end", "session_end"})
_VERDICT_HOOKS = ("pre_tool", "pre_reply")


class Hooks:
    """The loaded plugins. Ask them with `each` or `collect`; with `strict` when a failure must stop the caller."""

    def __init__(self, manager: pluggy.PluginManager) -> None:
        self.manager = manager
        self.unloadable: dict[str, BaseException] = {}
        """The plugins that could not be loaded, and what each raised."""
        self.installed: set[str] = set()
        """The plugins that are not ours, whose turn hooks have a time limit."""
        self._refused: dict[pluggy.HookImpl, tuple[str, str]] = {}
        """The hooks that are never called, each with its name and the untranslated reason."""
        self._overdue: dict[tuple[str, str], threading.Thread] = {}
        self._state: State | None = None

    @property
    def load_failure(self) -> str | None:
        """One message on all that could not be loaded. It is worded only now, when the language is known."""
        reasons = [f"{name}: {describe(error)}" for name, error in self.unloadable.items()]
        for impl, (hook, reason) in self._refused.items():
            reasons.append(tr("{plugin}, hook `{hook}`: {reason}", plugin=_name_of(impl), hook=hook, reason=tr(reason)))
        if not reasons:
            return None
        return tr("A plugin could not be loaded. {reasons}", reasons="; ".join(reasons))

    def reporting_to(self, state: State) -> Self:
        """The same plugins, whose failures become faults of one workspace."""
        bound = copy.copy(self)
        bound._state = state
        return bound

    def refuse_what_cannot_be_called(self, plugin: object) -> None:
        """Name and leave out each of a plugin's hooks that would otherwise seem to work and do nothing."""
        for caller in self.manager.get_hookcallers(plugin) or []:
            for impl in caller.get_hookimpls():
                if impl.plugin is not plugin:
                    continue
                if reason := _why_uncallable(caller, impl):
                    self._refused[impl] = (caller.name, reason)

    def each(self, spec: Callable[P, R | None], /, *args: P.args, **kwargs: P.kwargs) -> list[R]:
        """Every plugin's answer except None. One that raises is skipped and is a fault until it works again."""
        hook = spec.__name__
        answers = []
        failures = []
        for impl, call in self._calls(spec, *args, **kwargs):
            try:
                if impl.plugin_name in self.installed and hook in TURN_HOOKS:
                    answer = self._in_time((impl.plugin_name, hook), call)
                else:
                    answer = call()
            except (Exception, SystemExit) as error:
                failures.append(f"{_name_of(impl)}: {describe(error)}")
                continue
            if answer is not None and self._is_well_formed(hook, impl, answer):
                answers.append(answer)
        self._report_failures(hook, failures)
        return answers

    def collect(self, spec: Callable[P, list[R] | None], /, *args: P.args, **kwargs: P.kwargs) -> list[R]:
        """`each`, for a hook that answers with lists: all their items."""
        return [item for answer in self.each(spec, *args, **kwargs) for item in answer]

    def strict(self, spec: Callable[P, R | None], /, *args: P.args, **kwargs: P.kwargs) -> list[R]:
        """Every plugin's answer except None, for a caller that must see a failure itself."""
        answers = (call() for _, call in self._calls(spec, *args, **kwargs))
        return [answer for answer in answers if answer is not None]

    def separately(self, spec: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> dict[str, Callable[[], R]]:
        """Each implementation's call, not yet made, under a name that is fit to store."""
        calls = self._calls(spec, *args, **kwargs)
        return {f"{impl.plugin_name}.{impl.function.__name__}": call for impl, call in calls}

    def _calls(
        self, spec: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs
    ) -> Iterator[tuple[pluggy.HookImpl, Callable[[], R]]]:
        caller = getattr(self.manager.hook, spec.__name__)
        arguments = dict(zip(caller.spec.argnames, args, strict=False), **kwargs)
        for impl in reversed(caller.get_hookimpls()):
            if impl not in self._refused:
                wanted = [arguments[name] for name in impl.argnames]
                yield impl, partial(impl.function, *wanted)

    def _report_failures(self, hook: str, failures: list[str]) -> None:
        if self._state is None:
            return
        if failures:
            message = tr("`{hook}` failed in {failures}", hook=hook, failures="; ".join(failures))
            self._state.fault(f"hook:{hook}", message)
        elif self._state.is_open:  # clearing a fault is not worth opening the database
            self._state.fault(f"hook:{hook}", None)

    def _is_well_formed(self, hook: str, impl: pluggy.HookImpl, answer: object) -> bool:
        if hook not in _VERDICT_HOOKS:
            return True
        if isinstance(answer, Mapping) and answer.get("verdict") in ("allow", "block"):
            return True
        if self._state is not None:  # kept for a day, since the plugin's next answer may well be None
            message = tr(
                "`{hook}` of {plugin} gave no verdict, so it stopped nothing; it must return None or {shape}.",
                hook=hook,
                plugin=_name_of(impl),
                shape='{"verdict": "allow" or "block", "reason": ...}',
            )
            self._state.fault(f"once:verdict:{impl.plugin_name}", message)
        return False

    def _in_time(self, key: tuple[str, str], call: Callable[[], R]) -> R:
        """`call()`, unless it is late. A hook that hangs is waited for once, and skipped until it returns."""
        results: list[R] = []
        errors: list[BaseException] = []

        def run() -> None:
            try:
                results.append(call())
            except BaseException as error:
                errors.append(error)

        still_hangs = key in self._overdue and self._overdue[key].is_alive()
        if not still_hangs:
            thread = background.thread(run, daemon=True)
            thread.start()
            thread.join(PATIENCE)
            if errors:
                raise errors[0]
            if results:
                return results[0]
            self._overdue[key] = thread
        raise Problem(
            tr("no answer within {seconds} s, so it was skipped; update or remove the plugin.", seconds=PATIENCE)
        )


def _name_of(impl: pluggy.HookImpl) -> str:
    """pluggy names a plugin that is not a module by its address, which says nothing."""
    if impl.plugin_name.isdigit():
        return type(impl.plugin).__name__
    return impl.plugin_name.removeprefix("openclaw_memory.")


def _why_uncallable(caller: pluggy.HookCaller, impl: pluggy.HookImpl) -> str | None:
    if impl.wrapper or impl.hookwrapper:
        return tr_later("wrappers are not supported; write a plain hook")
    if inspect.iscoroutinefunction(impl.function) or inspect.isasyncgenfunction(impl.function):
        return tr_later("hooks are not awaited; write a plain function")
    if not caller.has_spec() and not impl.optionalhook:
        return tr_later("there is no such hook")
    return None
