"""Errors whose message is written for the user."""


class RxnError(Exception):
    """The user can mend this: the command line prints the message alone, with no traceback."""


class RowError(RxnError):
    """One row is unusable. It is reported with this reason, and the other rows go on."""
