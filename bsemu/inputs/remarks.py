"""What the user is told about the traffic files."""

from dataclasses import dataclass, field


@dataclass
class Remarks:
    notes: list[str] = field(default_factory=list)  # how they were understood
    questions: list[str] = field(default_factory=list)  # what must be settled before a new run
