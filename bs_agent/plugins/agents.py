"""A user's policy on one host: called from Python at each decision, or compiled into the loop."""

import operator
import traceback
from pathlib import Path
from typing import Any

import numpy as np

from bs_agent.host.mailbox import copy_row
from bs_agent.host.model import ASK, Agent, Memory, Model
from bs_agent.host.partition import Partition
from bs_agent.host.state import State
from bs_agent.plugins import serialization
from bs_agent.plugins.deciders import NO_CHOICE, CompiledDecider, Copier, ExternalDecider, IllegalChoiceError
from bs_agent.plugins.source import FAILURES, UsersClass, users_traceback
from bs_agent.plugins.view import CHOICE, DRAWS, METHOD, ROW, TIME_US, View, neighbourhood_of, small_neighbourhood
from bs_agent.service import Setup
from simclock.errors import InputError, RunError
from simclock.jit.user_classes import DIVIDER, as_record, tag_of
from simclock.settings import SECOND_US

SOURCE = "user.source"
_DIGEST, _ATTRIBUTES = "user.digest", "user.attributes"


class _UserAgent(Agent):
    def __init__(self, user: UsersClass, settings: Any, partition: Partition) -> None:
        self.user, self.settings, self.partition = user, settings, partition
        self.neighbourhood = neighbourhood_of(partition, user.report_size)

    def connect(self, setup: Setup, decider: Any) -> None:
        wired = self.settings.wire(setup, self.partition, self.neighbourhood, decider, len(self.user.methods))
        reported = {"user.report": self.neighbourhood.reports} if self.user.report_size else {}
        super().__init__(wired.policy, wired.memory | Memory(reported=reported))

    def save(self, owned: int) -> State:
        return super().save(owned) | State(whole={_DIGEST: np.frombuffer(self.user.source.digest, np.uint8)})

    def load(self, state: State) -> None:
        if state.whole[_DIGEST].tobytes() != self.user.source.digest:
            raise InputError(f"{self.user.source.file} has been changed since the checkpoint was written")
        super().load(state)

    def failure(self, what: str) -> RunError:
        context = self.neighbourhood.context
        return RunError(
            f"station {self.partition.ids[context[ROW]]} at {context[TIME_US] / SECOND_US:.6f} s: "
            f"{self.user.name}.{self.user.methods[context[METHOD]]} {what}"
        )

    def illegal(self, choice: Any, view: View) -> RunError:
        method = getattr(self.user.policy, self.user.methods[self.neighbourhood.context[METHOD]])
        code = getattr(method, "__code__", None)
        place = f'\n  File "{code.co_filename}", line {code.co_firstlineno}, in {code.co_name}' if code else ""
        return self.failure(
            f"returned {choice!r}, but must return {view.tables.rule(view.neighbourhood.context)}{place}"
        )


class PlainAgent(_UserAgent):
    """An instance of the class for each station, and one view, into which the loop copies each decision."""

    def __init__(self, user: UsersClass, settings: Any, setup: Setup, partition: Partition) -> None:
        super().__init__(user, settings, partition)
        copy = settings.small_view(small_neighbourhood(self.neighbourhood), partition)
        answers = np.full(partition.owned, ASK)
        self.connect(setup, ExternalDecider(answers, Copier(copy)))
        self.view = _for_python(copy)
        self.stations = [user.make() for _ in range(partition.owned)]
        self._answers, self._context = answers.data, self.neighbourhood.context.data

    @staticmethod
    def check(user: UsersClass) -> None:
        try:
            serialization.save([user.make()], user.make())
        except serialization.UnsavableError as error:
            raise InputError(f"policy.name: in {user.name}, {error}") from None

    def answer(self) -> bool:
        view, row = self.view, self._context[ROW]
        try:
            returned = getattr(self.stations[row], self.user.methods[self._context[METHOD]])(view)
        except FAILURES as error:
            raise self.failure(f"failed.\n{users_traceback(error)}") from error
        choice = returned if type(returned) is int else _whole_number(returned)
        if not view.tables.allows(view.neighbourhood.context, choice):
            raise self.illegal(returned, view)
        self._answers[row] = choice
        if self.user.report_size:
            self.neighbourhood.reports[row] = view.neighbourhood.reports[0]
        return True

    def save(self, owned: int) -> State:
        try:
            return super().save(owned) | State({_ATTRIBUTES: serialization.save(self.stations, self.user.make())})
        except serialization.UnsavableError as error:
            raise RunError(f"in {self.user.name}, {error}") from None

    def load(self, state: State) -> None:
        super().load(state)
        for policy, row in zip(self.stations, state.rows[_ATTRIBUTES], strict=False):
            serialization.load(policy, row)


def _whole_number(returned: Any) -> int:
    try:
        return operator.index(bool(returned) if isinstance(returned, np.bool_) else returned)
    except TypeError:
        return NO_CHOICE


def _for_python(view: Any) -> View:
    """The view on memory views, which are quicker than arrays and give Python's own numbers."""
    neighbourhood, tables = (type(part)(*(getattr(each, "data", each) for each in part)) for part in view)
    return type(view)(neighbourhood._replace(reports=view.neighbourhood.reports), tables)


class CompiledAgent(_UserAgent):
    def __init__(self, user: UsersClass, settings: Any, setup: Setup, partition: Partition) -> None:
        super().__init__(user, settings, partition)
        self.records = as_record(user.make()).repeat(partition.owned)
        words = self.records.view(np.int64).reshape(partition.owned, -1)
        before = np.zeros((1, self.records.dtype.fields[DIVIDER][1] // 8), np.int64)  # type: ignore[index]
        self.decider = CompiledDecider(tag_of(user.make(), user.methods), self.records, words, before)
        self.connect(setup, self.decider)
        self.memory |= Memory.of_fields(self.records, "user.self.")

    @staticmethod
    def check(user: UsersClass) -> None:
        as_record(user.make())

    def explain(self, error: Exception, model: Model) -> None:
        if isinstance(error, RunError | InputError):
            return
        view = self.settings.live_view(model)
        if isinstance(error, IllegalChoiceError):
            raise self.illegal(self.neighbourhood.context[CHOICE].item(), view) from None
        frames = traceback.extract_tb(error.__traceback__)
        has_line = Path(self.user.source.file).resolve() in {Path(frame.filename).resolve() for frame in frames}
        cause = error if has_line else self._replay(error, view)
        raise self.failure(f"failed.\n{users_traceback(cause)}") from cause

    def _replay(self, error: Exception, view: View) -> BaseException:
        """Compiled code gives a line only for `raise` and `assert`. To find any other, decide again in Python."""
        copy_row(self.decider.before, 0, self.decider.words, self.neighbourhood.context[ROW])
        policy, record = self.user.make(), self.records[self.neighbourhood.context[ROW]]
        for name in vars(policy):
            vars(policy)[name] = record[name].copy() if record[name].ndim else record[name].item()
        self.neighbourhood.context[DRAWS] = 0
        try:
            with np.errstate(divide="raise"):
                getattr(policy, self.user.methods[self.neighbourhood.context[METHOD]])(view)
        except FAILURES as again:
            if isinstance(again, ArithmeticError if isinstance(error, ArithmeticError) else type(error)):
                again.__suppress_context__ = True
                return again
        error.add_note("Compiled code kept no line for this. Run with --set policy.plain=true to see it.")
        return error
