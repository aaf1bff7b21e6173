"""Errors that are not bugs."""


class UserError(Exception):
    """A mistake that the user can correct. The message is one line: the cause, then the fix."""


class Interrupted(Exception):
    """An outage or a rebalance cut the work short. The caller drops its state, restores it, and goes on."""


class NotFound(UserError):
    """The user has named something that does not exist."""


class RegistryUnavailable(UserError):
    """The Schema Registry does not say whether it has a schema. Commands stop, and workers wait."""


class MissingColumns(UserError):
    """A table fits none of the layouts that were tried."""
