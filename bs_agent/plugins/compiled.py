"""A user's policy that is compiled into the loop. Each station's `self` is a record."""

import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bs_agent.host.mailbox import copy_row
from bs_agent.host.model import Memory, Model
from bs_agent.host.partition import Partition
from bs_agent.plugins.agents import UserAgent
from bs_agent.plugins.deciders import CompiledDecider, IllegalChoiceError
from bs_agent.plugins.declarations import UsersClass
from bs_agent.plugins.learned import is_undone
from bs_agent.plugins.serialization import Encoded, encode
from bs_agent.plugins.source import FAILURES, users_traceback
from bs_agent.plugins.view import CHOICE, DRAWS, METHOD, ROW, View
from bs_agent.service import Setup
from simclock.arrays import Array
from simclock.errors import InputError, RunError
from simclock.jit.user_classes import DIVIDER, as_record, tag_of

_PREFIX = "user.self."


class CompiledAgent(UserAgent):
    def __init__(self, user: UsersClass, settings: Any, setup: Setup, partition: Partition) -> None:
        super().__init__(user, settings, setup, partition)
        self.records = self._new_records()
        fields: Any = self.records.dtype.fields
        words, octets = (self.records.view(kind).reshape(self.agents, -1) for kind in (np.int64, np.uint8))
        self._start = self.records.copy() if user.frozen else self.records
        undone = [
            (fields[name][1], fields[name][1] + fields[name][0].itemsize)
            for name in user.learned
            if user.frozen and is_undone(self.records[0][name])
        ]
        self.decider = CompiledDecider(
            tag=tag_of(user.make(), user.methods, user.shared),
            records=self.records,
            words=words,
            before=np.zeros((1, fields[DIVIDER][1] // 8), np.int64),
            undone=np.array(undone, np.uint64).reshape(-1, 2),
            start=self._start.view(np.uint8).reshape(octets.shape),
            bytes=octets,
        )
        self.connect(self.decider)
        kept = {_PREFIX + name: self.records[name] for name in fields if not name.startswith("_")}
        self.memory |= Memory(whole=kept) if settings.centralized else Memory(private=kept)

    @staticmethod
    def check(user: UsersClass) -> None:
        names = as_record(user.make(), user.shared).dtype.names or ()
        if constants := [name for name in user.learned if name not in names]:
            raise InputError(f"policy.name: {user.name} is compiled, so __init__ must set self.{constants[0]}")

    @staticmethod
    def learned(user_names: tuple[str, ...], arrays: dict[str, Array]) -> Iterator[Encoded]:
        for values in zip(*(arrays[_PREFIX + name] for name in user_names), strict=True):
            yield {name: encode(_plain(value)) for name, value in zip(user_names, values, strict=True)}

    def changed(self) -> Iterator[str]:
        return (name for name in self.user.learned if self.records[name].tobytes() != self._start[name].tobytes())

    def _new_records(self) -> Array:
        user = self.user
        records = as_record(user.make(), user.shared).repeat(self.agents)
        if user.differs_by_station or self.starting_weights is not None:
            for row, policy in enumerate(self.new_policies()):
                for name, value in vars(policy).items():
                    if value is not user.shared.get(name):
                        self._set(records, row, name, value)
        return records

    def _set(self, records: Array, row: int, name: str, value: Any) -> None:
        fits = name in (records.dtype.names or ()) and np.shape(value) == records[name].shape[1:]
        if not (fits and np.can_cast(np.result_type(np.array(value)), records[name].dtype, "same_kind")):
            rule = "be the same" if name in self.user.shared else "have the same type and shape"
            raise InputError(f"policy.name: {self.user.name} is compiled, so self.{name} must {rule} at every station")
        records[name][row] = value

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
        row = self.neighbourhood.own_row(self.neighbourhood.context[ROW])
        copy_row(self.decider.before, 0, self.decider.words, row)
        policy = self.user.make()
        for name in vars(policy).keys() - self.user.shared:
            vars(policy)[name] = _plain(self.records[row][name])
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


def _plain(value: Any) -> Any:
    return value.copy() if value.ndim else value.item()
