"""Who makes a station's decision: a user's compiled code, or someone outside the loop.

A service's policy calls `take_answer(station)`; if there is none, it sets up the view and calls `decide(view)`.
"""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.user.compiling import Tag, call
from bs_agent.user.sealing import seal
from bs_agent.user.view import CHOICE, METHOD, ROW, copy_row, copy_view
from simclock.arrays import Array
from simclock.kernel import compiled

UNANSWERED = -2  # Both services' value for leaving the loop.
NO_CHOICE = -3  # Stands for an answer that is no number.


class IllegalChoiceError(Exception):
    pass


@compiled
class Inside(NamedTuple):
    tag: Tag
    records: Array  # each own station's `self`
    words: Array  # the same, as rows of words
    before: Array  # the single numbers of the one that is deciding, as they were, should it fail

    def take_answer(self, station: Any) -> Any:
        return UNANSWERED

    def decide(self, view: Any) -> Any:
        moment = view.circle.moment
        copy_row(self.words, moment[ROW], self.before, 0)
        choice = call(self.tag, moment[METHOD], self.records[np.uint64(moment[ROW])], seal(view))
        if not view.tables.allows(moment, choice):
            moment[CHOICE] = choice
            raise IllegalChoiceError
        return choice


@compiled
class Outside(NamedTuple):
    """Shows the view and leaves the loop. Another station's event may run before this one is offered again."""

    answers: Array  # per own station
    window: Any  # has `show(view)`

    def take_answer(self, station: Any) -> Any:
        answer = self.answers[station]
        self.answers[station] = UNANSWERED
        return answer

    def decide(self, view: Any) -> Any:
        self.window.show(view)
        return UNANSWERED


@compiled
class Copier(NamedTuple):
    copy: Any  # a view with a small circle

    def show(self, view: Any) -> None:
        copy_view(view, self.copy)
