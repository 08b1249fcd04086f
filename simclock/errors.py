"""The two ways in which a run ends without results."""


class InputError(ValueError):
    """The user's input cannot be used. The message names the key, file or row."""


class RunError(RuntimeError):
    """A run that had started could not go on. The message names what failed."""


class Overload(Exception):
    """Marks either kind of error as due to more traffic than the network can carry."""


class OverloadedInput(Overload, InputError):
    pass


class OverloadedRun(Overload, RunError):
    pass
