"""What can go wrong with a camera. Each problem reads on from the camera's name, and quotes no reply."""

from brb.errors import InputError


class CameraError(InputError):
    """The camera cannot be used just now."""


class LoginRefused(CameraError):
    pass


class RequestRefused(CameraError):
    """The camera answered, with a fault."""
