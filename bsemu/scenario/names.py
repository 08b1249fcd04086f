"""Helping with misspelt names."""

import difflib
from collections.abc import Iterable


def nearest(word: str, known: Iterable[str]) -> str | None:
    matches = difflib.get_close_matches(word.lower(), list(known), n=1)
    return matches[0] if matches else None


def choices(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    names = list(known)
    guess = nearest(word, names)
    return (f"did you mean {guess!r}? " if guess else "") + f"The choices are {', '.join(names)}"
