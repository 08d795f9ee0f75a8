"""Real cameras, by ONVIF. Only `soap` and `device` need the extra `onvif`."""

from scheduler.live.onvif.fleet import Fleet
from scheduler.live.onvif.link import CameraStatus

__all__ = ["CameraStatus", "Fleet"]
