"""The two ways in which a run can fail."""


class Refusal(Exception):
    """A file cannot be used."""


class Trap(Exception):
    """The program has ended its call."""

    op = ""  # The innermost op that was running.


def trap_unless(condition: object, message: str) -> None:
    if not condition:
        raise Trap(message)


def refuse_unless(condition: object, message: str) -> None:
    if not condition:
        raise Refusal(message)
