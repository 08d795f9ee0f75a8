"""A PTZ camera on loopback that speaks ONVIF, with the faults of real ones.

It shares no code with the product: its XML is written out, and it checks logins from the RFCs' formulas.
"""

import base64
import hashlib
import math
import re
import secrets
import ssl
import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree
from xml.sax.saxutils import escape

USER, PASSWORD = "room", "s3cret-<Pässword>"
SPACES = "http://www.onvif.org/ver10/tptz"
GENERIC, DEGREES = (
    f"{SPACES}/PanTiltSpaces/{name}" for name in ("PositionGenericSpace", "SphericalPositionSpaceDegrees")
)
ZOOM = f"{SPACES}/ZoomSpaces/PositionGenericSpace"
NAMESPACES = {
    "s": "http://www.w3.org/2003/05/soap-envelope",
    "tt": "http://www.onvif.org/ver10/schema",
    "ter": "http://www.onvif.org/ver10/error",
    "tds": "http://www.onvif.org/ver10/device/wsdl",
    "trt": "http://www.onvif.org/ver10/media/wsdl",
    "tptz": "http://www.onvif.org/ver20/ptz/wsdl",
}
PREFIX_BY_PATH = {"/onvif/device_service": "tds", "/cgi/media": "trt", "/cgi/ptz": "tptz"}


class Fault(Exception):
    pass


@dataclass
class Dome:
    """Pan 0 faces 70° and runs anticlockwise, tilt 1 is straight down, and the lens runs from 60° to 4°."""

    login: str = "digest"  # or "digest-sha256", "token" or "none"
    password: str = PASSWORD
    clock_ahead_s: float = 0
    units_per_s: float = 4
    ignores_moves: bool = False
    always_moving: bool = False
    reports_position: bool = True
    absolute: bool = True
    in_degrees: bool = False
    lists_services: bool = True
    has_media: bool = True
    tilt_limits: tuple = (-math.inf, math.inf)
    presets: dict = field(default_factory=dict)
    tells_preset_positions: bool = True
    advertised_port: int | None = None
    hangs: bool = False
    canned: tuple | None = None  # (status, headers, body), in answer to everything
    certificate: object = None

    def __post_init__(self):
        self.moves, self.requests, self.failed_logins = [], [], 0
        self._from = self._to = (0.0, 0.0, 0.0)
        self._started_s, self._nonce, self._used_nonces = 0.0, secrets.token_hex(8), set()
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.dome, self._server.handle_error = self, lambda *_: None
        if self.certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.address = f"{'https' if self.certificate else 'http'}://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def position(self):
        step = (time.monotonic() - self._started_s) * self.units_per_s
        return tuple(
            end if abs(end - start) <= step else start + math.copysign(step, end - start)
            for start, end in zip(self._from, self._to, strict=True)
        )

    @property
    def view(self):
        """Where it truly points."""
        pan, tilt, zoom = self.position
        widest, narrowest = (1 / math.tan(math.radians(half)) for half in (30, 2))
        fov_deg = 2 * math.degrees(math.atan(1 / (widest + zoom * (narrowest - widest))))
        return (70 - 180 * pan) % 360, -40 - 50 * tilt, fov_deg

    def steer(self, *goal):
        self._from, self._to, self._started_s = self.position, goal, time.monotonic()

    def point(self, pan_deg, tilt_deg, zoom=0.0):
        """As someone with a joystick would, and at once."""
        self._from = self._to = (math.remainder(70 - pan_deg, 360) / 180, (-40 - tilt_deg) / 50, zoom)

    def forget_nonce(self):
        self._nonce = secrets.token_hex(8)

    def answer(self, path, headers, body):
        self.requests.append(f"{headers}{body.decode()}")
        if self.hangs:
            self._closing.wait(30)
        if self.canned:
            return self.canned
        envelope = ElementTree.fromstring(body)
        request = envelope.find("s:Body/*", NAMESPACES)
        namespace, operation = request.tag[1:].split("}")
        prefix, token = PREFIX_BY_PATH[path], envelope.find(".//{*}UsernameToken")
        assert namespace == NAMESPACES[prefix]
        try:
            if token is not None and "Authorization" in headers:
                raise Fault("TwoLogins")
            if operation != "GetSystemDateAndTime":
                if self.login.startswith("digest") and not self._digest_is_good(path, headers):
                    algorithm = "SHA-256" if "256" in self.login else "MD5"
                    challenge = (
                        f'Digest algorithm={algorithm}, realm="dome", qop="auth", nonce="{self._nonce}"'
                    )
                    return 401, {"WWW-Authenticate": challenge}, ""
                if self.login == "token" and not self._token_is_good(token):
                    raise Fault("NotAuthorized")
            content = getattr(self, operation)(request) or ""
            return (
                200,
                {},
                _envelope(f"<{prefix}:{operation}Response>{content}</{prefix}:{operation}Response>"),
            )
        except Fault as fault:
            # A careless camera, which repeats the password in its fault.
            return 400, {}, _envelope(
                f"<s:Fault><s:Code><s:Value>s:Sender</s:Value><s:Subcode><s:Value>ter:{fault}</s:Value>"
                f"</s:Subcode></s:Code><s:Reason><s:Text>{escape(PASSWORD)}</s:Text></s:Reason></s:Fault>"
            )  # fmt: skip

    def _digest_is_good(self, path, headers):
        given = dict(re.findall(r'(\w+)="?([^",]*)', headers.get("Authorization", "")))
        if given.get("nonce") != self._nonce:
            return False

        def digest(*parts):
            return hashlib.new(
                "sha256" if "256" in self.login else "md5", ":".join(parts).encode()
            ).hexdigest()

        counted = (self._nonce, given["nc"], given["cnonce"], "auth")
        is_good = given["response"] == digest(
            digest(USER, "dome", self.password), *counted, digest("POST", path)
        )
        self.failed_logins += not is_good
        return is_good

    def _token_is_good(self, token):
        if token is None:
            return False
        user, digest, nonce, created = (
            token.findtext(f"{{*}}{name}") for name in ("Username", "Password", "Nonce", "Created")
        )
        right = hashlib.sha1(base64.b64decode(nonce) + (created + self.password).encode()).digest()
        is_fresh = abs(datetime.fromisoformat(created) - self._now()) < timedelta(seconds=20)
        is_good = (
            (user, base64.b64decode(digest)) == (USER, right) and is_fresh and nonce not in self._used_nonces
        )
        self._used_nonces.add(nonce)
        self.failed_logins += not is_good
        return is_good

    def _now(self):
        return datetime.now(UTC) + timedelta(seconds=self.clock_ahead_s)

    def _services(self):
        origin = f"http://127.0.0.1:{self.advertised_port or self.port}"
        return {"PTZ": f"{origin}/cgi/ptz"} | ({"Media": f"{origin}/cgi/media"} if self.has_media else {})

    def _in_own_space(self, pan, tilt):
        return (180 * pan, 50 * tilt - 40) if self.in_degrees else (pan, tilt)

    def _vector(self, pan, tilt, zoom):
        x, y = self._in_own_space(pan, tilt)
        return f'<tt:PanTilt x="{x:.4f}" y="{y:.4f}"/><tt:Zoom x="{zoom:.4f}"/>'

    def _configuration(self):
        space = DEGREES if self.in_degrees else GENERIC
        limits = _space("Range", space, (-math.inf, math.inf), self.tilt_limits)
        spaces = self.absolute * (
            f"<tt:DefaultAbsolutePantTiltPositionSpace>{space}</tt:DefaultAbsolutePantTiltPositionSpace>"
            f"<tt:DefaultAbsoluteZoomPositionSpace>{ZOOM}</tt:DefaultAbsoluteZoomPositionSpace>"
            f"<tt:PanTiltLimits>{limits}</tt:PanTiltLimits>"
        )
        return f"<tt:Name>ptz</tt:Name><tt:UseCount>1</tt:UseCount><tt:NodeToken>n</tt:NodeToken>{spaces}"

    def _check_profile(self, request):
        if request.findtext("{*}ProfileToken") != "main":
            raise Fault("NoPTZProfile")

    def _obey(self, goal):
        self.moves.append(goal)
        if not self.ignores_moves:
            self.steer(*goal)

    def GetSystemDateAndTime(self, _):
        now = self._now()
        clock, day = (
            "".join(f"<tt:{name}>{getattr(now, name.lower())}</tt:{name}>" for name in names)
            for names in (("Hour", "Minute", "Second"), ("Year", "Month", "Day"))
        )
        return (
            "<tds:SystemDateAndTime><tt:DateTimeType>Manual</tt:DateTimeType>"
            f"<tt:DaylightSavings>false</tt:DaylightSavings><tt:UTCDateTime><tt:Time>{clock}</tt:Time>"
            f"<tt:Date>{day}</tt:Date></tt:UTCDateTime></tds:SystemDateAndTime>"
        )

    def GetServices(self, _):
        if not self.lists_services:
            raise Fault("ActionNotSupported")
        return "".join(
            f"<tds:Service><tds:Namespace>{NAMESPACES['tptz' if name == 'PTZ' else 'trt']}</tds:Namespace>"
            f"<tds:XAddr>{address}</tds:XAddr>"
            "<tds:Version><tt:Major>2</tt:Major><tt:Minor>60</tt:Minor></tds:Version></tds:Service>"
            for name, address in self._services().items()
        )

    def GetCapabilities(self, _):
        listed = (
            f"<tt:{name}><tt:XAddr>{url}</tt:XAddr></tt:{name}>"
            for name, url in sorted(self._services().items())
        )
        return f"<tds:Capabilities>{''.join(listed)}</tds:Capabilities>"

    def GetProfiles(self, _):
        return (
            '<trt:Profiles token="still"><tt:Name>No PTZ</tt:Name></trt:Profiles>'
            '<trt:Profiles token="main"><tt:Name>Main</tt:Name>'
            f'<tt:PTZConfiguration token="c">{self._configuration()}</tt:PTZConfiguration></trt:Profiles>'
        )

    def GetConfigurations(self, _):
        return f'<tptz:PTZConfiguration token="c">{self._configuration()}</tptz:PTZConfiguration>'

    def GetConfigurationOptions(self, _):
        spaces = _space("AbsolutePanTiltPositionSpace", GENERIC, (-1, 1), (-1, 1))
        spaces += _space("AbsolutePanTiltPositionSpace", DEGREES, (-math.inf, math.inf), (-90, 10))
        spaces += _space("AbsoluteZoomPositionSpace", ZOOM, (0, 1))
        return (
            f"<tptz:PTZConfigurationOptions><tt:Spaces>{spaces * self.absolute}</tt:Spaces><tt:PTZTimeout>"
            "<tt:Min>PT1S</tt:Min><tt:Max>PT9S</tt:Max></tt:PTZTimeout></tptz:PTZConfigurationOptions>"
        )

    def GetStatus(self, request):
        self._check_profile(request)
        position = self.position
        state = "MOVING" if self.always_moving or position != self._to else "IDLE"
        told = self.reports_position * f"<tt:Position>{self._vector(*position)}</tt:Position>"
        return (
            f"<tptz:PTZStatus>{told}<tt:MoveStatus><tt:PanTilt>{state}</tt:PanTilt></tt:MoveStatus>"
            f"<tt:UtcTime>{self._now().isoformat()}</tt:UtcTime></tptz:PTZStatus>"
        )

    def AbsoluteMove(self, request):
        self._check_profile(request)
        turn, zoom = request.find(".//{*}PanTilt"), float(request.find(".//{*}Zoom").get("x"))
        pan, tilt = float(turn.get("x")), float(turn.get("y"))
        if not self.absolute or turn.get("space") not in (GENERIC, DEGREES):
            raise Fault("SpaceNotSupported")
        if turn.get("space") == DEGREES:
            pan, tilt = pan / 180, (tilt + 40) / 50
        low, high = self.tilt_limits
        if max(abs(pan), abs(tilt)) > 1 or not 0 <= zoom <= 1 or not low <= tilt <= high:
            raise Fault("InvalidPosition")
        self._obey((pan, tilt, zoom))

    def GetPresets(self, request):
        self._check_profile(request)
        listed = ""
        for number, (name, position) in enumerate(self.presets.items(), 1):
            vector = self._vector(*(position if self.tells_preset_positions else (0, 0, 0)))
            told = self.reports_position * f"<tt:PTZPosition>{vector}</tt:PTZPosition>"
            listed += f'<tptz:Preset token="{number}"><tt:Name>{escape(name)}</tt:Name>{told}</tptz:Preset>'
        return listed

    def GotoPreset(self, request):
        self._check_profile(request)
        self._obey(list(self.presets.values())[int(request.findtext("{*}PresetToken")) - 1])


def _space(tag, uri, *ranges):
    spans = "".join(
        f"<tt:{axis}Range><tt:Min>{low:G}</tt:Min><tt:Max>{high:G}</tt:Max></tt:{axis}Range>"
        for axis, (low, high) in zip("XY", ranges, strict=False)
    )
    return f"<tt:{tag}><tt:URI>{uri}</tt:URI>{spans}</tt:{tag}>"


def _envelope(content):
    names = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items())
    return (
        f'<?xml version="1.0" encoding="UTF-8"?><s:Envelope {names}><s:Body>{content}</s:Body></s:Envelope>'
    )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, headers, text = self.server.dome.answer(self.path, self.headers, body)
        self.send_response(status)
        usual = {"Content-Type": "application/soap+xml; charset=utf-8", "Content-Length": len(text.encode())}
        for name, value in (usual | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
