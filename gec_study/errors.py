"""The one error and the one warning that users are meant to read."""


class GecStudyError(Exception):
    """Something the user can fix. The message names the cause and the remedy."""


class GecStudyWarning(UserWarning):
    """Work goes on, but the result may not be what the user expects."""
