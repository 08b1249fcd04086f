"""What the clock and its hosts say to each other. Reports do not pass this way: see `link`."""

from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, InstanceOf, TypeAdapter

from bsemu import __version__

# Both ends must agree on all of it, since two releases could come to different decisions.
VERSION = f"{__version__} (protocol 1)"

Arrays = dict[str, InstanceOf[np.ndarray]]
Label = Annotated[str, Field(max_length=300)]


class _Message(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False)


class Beat(_Message):
    """A host's sign of life. To a clock that does not know the host, it is an offer to join."""

    kind: Literal["beat"] = "beat"
    version: Label = VERSION
    name: Label = ""
    side: Label = ""
    address: Label = ""  # where it takes reports
    messages: int = 0  # exchanged with peers, as a sign of progress
    waiting: bool = False  # for peers, and for some time now


class Answer(_Message):
    """An order has been carried out."""

    kind: Literal["answer"] = "answer"
    epoch: int
    rows: Arrays = {}
    whole: Arrays = {}
    # These count from the previous answer.
    waiting_seconds: float = 0.0
    messages_sent: int = 0
    bytes_sent: int = 0


class Failure(_Message):
    """An order raised an exception, and would do so on any other host."""

    kind: Literal["failure"] = "failure"
    epoch: int
    text: str
    bad_input: bool


class Ping(_Message):
    """The clock's sign of life."""

    kind: Literal["ping"] = "ping"


class Assign(_Message):
    """Drop everything, and become this host. What was said in any other epoch no longer counts."""

    kind: Literal["assign"] = "assign"
    epoch: int
    scenario: str  # as JSON
    trace: bool
    addresses: dict[str, str]  # of its peers, by their numbers
    partition: list[Arrays]  # a state's rows and whole
    time_us: int
    state: list[Arrays]  # empty at time zero


class Run(_Message):
    kind: Literal["run"] = "run"
    until_us: int


class Read(_Message):
    """Answer with the counters and the trace, or with the stations' state."""

    kind: Literal["read"] = "read"
    what: Literal["sample", "snapshot"]


class Dismiss(_Message):
    kind: Literal["dismiss"] = "dismiss"
    reason: str
    failed: bool = True


Message = Beat | Answer | Failure | Ping | Assign | Run | Read | Dismiss
MESSAGES: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="kind")])
