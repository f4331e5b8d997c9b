"""The one exception for a user's mistake."""


class UserError(ValueError):
    """Bad input or configuration. Commands print the message alone, so it names the cause and the remedy."""
