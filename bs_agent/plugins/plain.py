"""A user's policy in plain Python: an instance for each station, and one view, into which the loop copies."""

import operator
from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np

from bs_agent.host.model import ASK
from bs_agent.host.partition import Partition
from bs_agent.host.state import State
from bs_agent.plugins import serialization
from bs_agent.plugins.agents import UserAgent
from bs_agent.plugins.deciders import NO_CHOICE, Copier, ExternalDecider
from bs_agent.plugins.declarations import UsersClass
from bs_agent.plugins.learned import is_undone, without_blanks
from bs_agent.plugins.source import FAILURES, users_traceback
from bs_agent.plugins.view import METHOD, ROW, SERVER, View, small_neighbourhood
from bs_agent.service import Setup
from simclock.arrays import Array
from simclock.errors import InputError, RunError

_ATTRIBUTES = "user.attributes"
_KEPT_AS_ARRAYS = ("reports", "features", "loads")


class PlainAgent(UserAgent):
    def __init__(self, user: UsersClass, settings: Any, setup: Setup, partition: Partition) -> None:
        super().__init__(user, settings, setup, partition)
        self._small = settings.small_view(small_neighbourhood(self.neighbourhood), partition, user.requests)
        answers = np.full(partition.owned, ASK)
        self.connect(ExternalDecider(answers, Copier(self._small)))
        self.view = _for_python(self._small)
        self.stations = list(self.new_policies())
        self._answers, self._context = answers.data, self.neighbourhood.context.data
        self._is_central = settings.centralized
        frozen = [{name: getattr(each, name) for name in user.learned} for each in self.stations if user.frozen]
        self._undone = [{name: copy(value) for name, value in each.items() if is_undone(value)} for each in frozen]
        self._watched = [
            {name: without_blanks(value) for name, value in each.items() if not is_undone(value)} for each in frozen
        ]

    @staticmethod
    def check(user: UsersClass) -> None:
        try:
            serialization.save([user.make()], user.make())
        except serialization.UnsavableError as error:
            raise InputError(f"policy.name: in {user.name}, {error}") from None

    @staticmethod
    def learned(user_names: tuple[str, ...], arrays: dict[str, Array]) -> Iterator[serialization.Encoded]:
        for saved in map(serialization.from_row, arrays[_ATTRIBUTES]):
            yield {name: saved[name] for name in user_names}

    def changed(self) -> Iterator[str]:
        for policy, watched in zip(self.stations, self._watched, strict=True):
            yield from (name for name, start in watched.items() if without_blanks(getattr(policy, name)) != start)

    def answer(self) -> bool:
        view, row, method = self.view, self._context[ROW], self._context[METHOD]
        own = 0 if self._is_central else row
        try:
            returned = getattr(self.stations[own], self.user.methods[method])(view)
        except FAILURES as error:
            raise self.failure(f"failed.\n{users_traceback(error)}") from error
        choice = 0 if method > SERVER else returned if type(returned) is int else _whole_number(returned)
        if method <= SERVER and not view.tables.allows(view.neighbourhood.context, choice):
            raise self.illegal(returned, view)
        self._answers[row] = choice
        if self.user.report_size:
            self.neighbourhood.reports[row] = view.neighbourhood.reports[0]
        if self.user.logs:
            self.neighbourhood.logged[row] = self._small.neighbourhood.logged[0]
        if self._undone:
            for name, value in self._undone[own].items():
                setattr(self.stations[own], name, copy(value))
        return True

    def save(self, owned: int) -> State:
        try:
            rows = {_ATTRIBUTES: serialization.save(self.stations, self.user.make())}
        except serialization.UnsavableError as error:
            raise RunError(f"in {self.user.name}, {error}") from None
        return super().save(owned) | (State(whole=rows) if self._is_central else State(rows))

    def load(self, state: State) -> None:
        super().load(state)
        for policy, row in zip(self.stations, (state.rows | state.whole)[_ATTRIBUTES], strict=False):
            serialization.load(policy, row)


def _whole_number(returned: Any) -> int:
    try:
        return operator.index(bool(returned) if isinstance(returned, np.bool_) else returned)
    except TypeError:
        return NO_CHOICE


def _for_python(view: Any) -> View:
    """The view on memory views, which are quicker than arrays and give Python's own numbers."""

    def quicker(part: Any) -> Any:
        named = part._asdict().items()
        return type(part)(*(each if name in _KEPT_AS_ARRAYS else getattr(each, "data", each) for name, each in named))

    return type(view)(*map(quicker, view))
