"""A user's policy on one host: called from Python at each decision, or compiled into the loop."""

import operator
import traceback
from pathlib import Path
from typing import Any

import numpy as np

from bs_agent.model import Agent, Memory, Model
from bs_agent.piece import Piece
from bs_agent.service import Setup
from bs_agent.state import State
from bs_agent.user import keeping
from bs_agent.user.compiling import DIVIDER, as_record, tag_of
from bs_agent.user.deciders import NO_CHOICE, UNANSWERED, Copier, IllegalChoiceError, Inside, Outside
from bs_agent.user.source import FAILURES, UsersClass, users_traceback
from bs_agent.user.view import CHOICE, DRAWS, METHOD, ROW, TIME_US, View, circle_of, copy_row, small_circle
from simclock.errors import InputError, RunError
from simclock.settings import SECOND_US

SOURCE = "user.source"
_DIGEST, _ATTRIBUTES = "user.digest", "user.attributes"


class _UserAgent(Agent):
    def __init__(self, user: UsersClass, settings: Any, piece: Piece) -> None:
        self.user, self.settings, self.piece = user, settings, piece
        self.circle = circle_of(piece, user.report_size)

    def connect(self, setup: Setup, decider: Any) -> None:
        wired = self.settings.wire(setup, self.piece, self.circle, decider, len(self.user.methods))
        reported = {"user.report": self.circle.reports} if self.user.report_size else {}
        super().__init__(wired.policy, wired.memory | Memory(reported=reported))

    def save(self, own: int) -> State:
        return super().save(own) | State(whole={_DIGEST: np.frombuffer(self.user.source.digest, np.uint8)})

    def load(self, state: State) -> None:
        if state.whole[_DIGEST].tobytes() != self.user.source.digest:
            raise InputError(f"{self.user.source.file} has been changed since the checkpoint was written")
        super().load(state)

    def failure(self, what: str) -> RunError:
        moment = self.circle.moment
        return RunError(
            f"station {self.piece.ids[moment[ROW]]} at {moment[TIME_US] / SECOND_US:.6f} s: "
            f"{self.user.name}.{self.user.methods[moment[METHOD]]} {what}"
        )

    def illegal(self, choice: Any, view: View) -> RunError:
        method = getattr(self.user.policy, self.user.methods[self.circle.moment[METHOD]])
        code = getattr(method, "__code__", None)
        place = f'\n  File "{code.co_filename}", line {code.co_firstlineno}, in {code.co_name}' if code else ""
        return self.failure(f"returned {choice!r}, but must return {view.tables.rule(view.circle.moment)}{place}")


class PlainAgent(_UserAgent):
    """An instance of the class for each station, and one view, into which the loop copies each decision."""

    def __init__(self, user: UsersClass, settings: Any, setup: Setup, piece: Piece) -> None:
        super().__init__(user, settings, piece)
        copy = settings.small_view(small_circle(self.circle), piece)
        answers = np.full(piece.own, UNANSWERED)
        self.connect(setup, Outside(answers, Copier(copy)))
        self.view = _for_python(copy)
        self.stations = [user.make() for _ in range(piece.own)]
        self._answers, self._moment = answers.data, self.circle.moment.data

    @staticmethod
    def check(user: UsersClass) -> None:
        try:
            keeping.save([user.make()], user.make())
        except keeping.UnsavableError as error:
            raise InputError(f"policy.name: in {user.name}, {error}") from None

    def answer(self) -> bool:
        view, row = self.view, self._moment[ROW]
        try:
            returned = getattr(self.stations[row], self.user.methods[self._moment[METHOD]])(view)
        except FAILURES as error:
            raise self.failure(f"failed.\n{users_traceback(error)}") from error
        choice = returned if type(returned) is int else _whole_number(returned)
        if not view.tables.allows(view.circle.moment, choice):
            raise self.illegal(returned, view)
        self._answers[row] = choice
        if self.user.report_size:
            self.circle.reports[row] = view.circle.reports[0]
        return True

    def save(self, own: int) -> State:
        try:
            return super().save(own) | State({_ATTRIBUTES: keeping.save(self.stations, self.user.make())})
        except keeping.UnsavableError as error:
            raise RunError(f"in {self.user.name}, {error}") from None

    def load(self, state: State) -> None:
        super().load(state)
        for policy, row in zip(self.stations, state.rows[_ATTRIBUTES], strict=False):
            keeping.load(policy, row)


def _whole_number(returned: Any) -> int:
    try:
        return operator.index(bool(returned) if isinstance(returned, np.bool_) else returned)
    except TypeError:
        return NO_CHOICE


def _for_python(view: Any) -> View:
    """The view on memory views, which are quicker than arrays and give Python's own numbers."""
    circle, tables = (type(part)(*(getattr(each, "data", each) for each in part)) for part in view)
    return type(view)(circle._replace(reports=view.circle.reports), tables)


class CompiledAgent(_UserAgent):
    def __init__(self, user: UsersClass, settings: Any, setup: Setup, piece: Piece) -> None:
        super().__init__(user, settings, piece)
        self.records = as_record(user.make()).repeat(piece.own)
        words = self.records.view(np.int64).reshape(piece.own, -1)
        before = np.zeros((1, self.records.dtype.fields[DIVIDER][1] // 8), np.int64)  # type: ignore[index]
        self.inside = Inside(tag_of(user.make(), user.methods), self.records, words, before)
        self.connect(setup, self.inside)
        self.memory |= Memory.of_fields(self.records, "user.self.")

    @staticmethod
    def check(user: UsersClass) -> None:
        as_record(user.make())

    def explain(self, error: Exception, model: Model) -> None:
        if isinstance(error, RunError | InputError):
            return
        view = self.settings.live_view(model)
        if isinstance(error, IllegalChoiceError):
            raise self.illegal(self.circle.moment[CHOICE].item(), view) from None
        frames = traceback.extract_tb(error.__traceback__)
        has_line = Path(self.user.source.file).resolve() in {Path(frame.filename).resolve() for frame in frames}
        cause = error if has_line else self._replay(error, view)
        raise self.failure(f"failed.\n{users_traceback(cause)}") from cause

    def _replay(self, error: Exception, view: View) -> BaseException:
        """Compiled code gives a line only for `raise` and `assert`. To find any other, decide again in Python."""
        copy_row(self.inside.before, 0, self.inside.words[:, : self.inside.before.shape[1]], self.circle.moment[ROW])
        policy, record = self.user.make(), self.records[self.circle.moment[ROW]]
        for name in vars(policy):
            vars(policy)[name] = record[name].copy() if record[name].ndim else record[name].item()
        self.circle.moment[DRAWS] = 0
        try:
            with np.errstate(divide="raise"):
                getattr(policy, self.user.methods[self.circle.moment[METHOD]])(view)
        except FAILURES as again:
            if isinstance(again, ArithmeticError if isinstance(error, ArithmeticError) else type(error)):
                again.__suppress_context__ = True
                return again
        error.add_note("Compiled code kept no line for this. Run with --set policy.plain=true to see it.")
        return error
