"""The kinds of bad input that the API tells apart. Any other `InputError` is a 422."""

from brb.errors import InputError


class Refusal(InputError):
    status: int


class NotSignedIn(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class TooMany(Refusal):
    status = 429


class NotReady(Refusal):
    status = 503


class Closing(NotReady):
    """Ends long work when the server stops."""
