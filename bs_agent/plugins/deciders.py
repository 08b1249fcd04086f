"""Who makes a station's decision: a user's compiled code, or someone outside the loop.

A service's policy calls `take_answer(station)`; if there is none, it sets up the view and calls `decide(view)`.
"""

from typing import Any, NamedTuple

from bs_agent.host.mailbox import copy_row
from bs_agent.host.model import ASK
from bs_agent.plugins.view import CHOICE, METHOD, ROW, SERVER, copy_view
from simclock.arrays import Array
from simclock.jit.kernel import jit_methods
from simclock.jit.opaque import make_opaque
from simclock.jit.user_classes import Tag, call

NO_CHOICE = -3  # Stands for an answer that is no number.


class IllegalChoiceError(Exception):
    pass


@jit_methods
class CompiledDecider(NamedTuple):
    tag: Tag
    records: Array  # each owned station's `self`
    words: Array  # the same, as rows of words
    before: Array  # the single numbers of the one that is deciding, as they were, should it fail
    undone: Array  # while frozen: the start and end of each run of a record's bytes that is put back after a call,
    start: Array  # from these rows of bytes
    bytes: Array  # the records, as such rows

    def has_answer(self, station: Any) -> bool:
        return False

    def take_answer(self, station: Any) -> Any:
        return ASK

    def decide(self, view: Any) -> Any:
        context = view.neighbourhood.context
        row = view.neighbourhood.own_row(context[ROW])
        copy_row(self.words, row, self.before, 0)
        choice = call(self.tag, context[METHOD], self.records[row], make_opaque(view))
        for run in range(len(self.undone)):
            for place in range(self.undone[run, 0], self.undone[run, 1]):
                self.bytes[row, place] = self.start[row, place]
        if context[METHOD] <= SERVER and not view.tables.allows(context, choice):
            context[CHOICE] = choice
            raise IllegalChoiceError
        return choice


@jit_methods
class ExternalDecider(NamedTuple):
    """Shows the view and leaves the loop. Another station's event may run before this one is offered again."""

    answers: Array  # per owned station; ASK where there is none
    window: Any  # has `show(view)`

    def has_answer(self, station: Any) -> bool:
        """Whether the station's event is being offered again."""
        return self.answers[station] != ASK

    def take_answer(self, station: Any) -> Any:
        answer = self.answers[station]
        self.answers[station] = ASK
        return answer

    def decide(self, view: Any) -> Any:
        self.window.show(view)
        return ASK


@jit_methods
class Copier(NamedTuple):
    copy: Any  # a view with a small neighbourhood

    def show(self, view: Any) -> None:
        copy_view(view, self.copy)
