"""The one exception for a user's mistake, and how it quotes others."""


class UserError(ValueError):
    """Bad input or configuration. Commands print the message alone, so it names the cause and the remedy."""


def gist(error: BaseException) -> str:
    """Another library's message, short enough to be part of one of ours."""
    return " ".join(str(error).split())[:300] or type(error).__name__
