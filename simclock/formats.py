"""Stored formats have versions, and what an earlier release wrote is brought up to date when it is read."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from simclock.errors import InputError

Content = TypeVar("Content")


def migrated(content: Content, version: object, migrations: Sequence[Callable[[Content], Content]]) -> Content:
    """The content in the latest format. The first migration turns version 1 into version 2, and so on."""
    latest = len(migrations) + 1
    if type(version) is not int or not 1 <= version <= latest:
        raise InputError(f"its format has version {version!r}, and this bsemu reads those up to {latest}")
    for migration in migrations[version - 1 :]:
        content = migration(content)
    return content
