"""Requests to one camera: the login, the camera's clock, time limits, and faults in plain words.

The library's own camera class has no HTTP Digest, checks no certificate, waits 90 s and goes to any host
that a camera names. So this uses its WSDL, token and transport on a session of our own.
"""

import logging
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from pydantic import SecretStr

from brb.errors import InputError
from scheduler.live.onvif.connections import CONNECTIONS_FILE, Connection
from scheduler.live.onvif.errors import CameraError, LoginRefused, RequestRefused

# On import, the library sets up logging for the whole program, unless a handler is there already.
logging.getLogger().addHandler(_placeholder := logging.NullHandler())
try:
    import aiohttp
    from onvif import SERVICES, ONVIFService
    from onvif.client import AsyncTransportProtocolErrorHandler, UsernameDigestTokenDtDiff, ZeepAsyncClient
    from onvif.settings import DEFAULT_SETTINGS
    from zeep.exceptions import Error as ZeepError
    from zeep.exceptions import Fault
except ImportError:
    raise InputError(
        f"real cameras, as in {CONNECTIONS_FILE}, need the extra 'onvif'",
        "Install brb-scheduler[onvif].",
    ) from None
finally:
    logging.getLogger().removeHandler(_placeholder)
for _library in ("onvif", "zeep"):  # they log whole requests, whose digests let a password be guessed
    logging.getLogger(_library).setLevel(logging.CRITICAL)

DEVICE, MEDIA, PTZ = "devicemgmt", "media", "ptz"

_LONGEST_REPLY = 5_000_000
_LOGIN_FAULT = re.compile(r"authori[sz]|authenticat|InvalidSecurity|MessageExpired", re.IGNORECASE)
_CHECK_ADDRESS = "Check the address and port, and that ONVIF is switched on in the camera."


def _binding(service: str) -> str:
    return "{{{ns}}}{binding}".format(**SERVICES[service])


async def load_wsdl() -> dict[str, Any]:
    """The three services' descriptions, from the library's own files. It parses each only once."""
    documents = {}
    for name in (DEVICE, MEDIA, PTZ):
        path = str(files("onvif") / "wsdl" / SERVICES[name]["wsdl"])
        service = ONVIFService("", None, None, path, no_cache=True, binding_name=_binding(name))
        await service.setup()
        await service.close()
        documents[name] = service.document
    return documents


def part(reply: Any, *names: str) -> Any:
    """A nested part of a reply, or None. Cameras leave out even what the schema requires."""
    for name in names:
        reply = getattr(reply, name, None)
    return reply


class Channel:
    """Logs in by HTTP Digest, or else by WS-UsernameToken, and never by both (Core specification)."""

    def __init__(
        self, wsdl: dict[str, Any], connection: Connection, password: SecretStr, timeout_s: float
    ) -> None:
        self._connection, self._password = connection, password
        self._digest = aiohttp.DigestAuthMiddleware(connection.user, password.get_secret_value())
        self._token: Any = None
        self._addresses = {DEVICE: connection.address}
        self.login = "none"
        self.clock_ahead_s: float | None = None
        trust = aiohttp.Fingerprint(bytes.fromhex(connection.fingerprint)) if connection.fingerprint else True
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=trust, keepalive_timeout=4),
            timeout=aiohttp.ClientTimeout(total=timeout_s),
            middlewares=(self._exchange,),
        )
        transport = AsyncTransportProtocolErrorHandler(self._session)
        self._clients = {
            name: ZeepAsyncClient(wsdl=document, transport=transport, settings=DEFAULT_SETTINGS)
            for name, document in wsdl.items()
        }

    async def aclose(self) -> None:
        await self._session.close()

    async def find_services(self) -> set[str]:
        """Only the path of each advertised address is used: behind a router, its host is wrong."""
        try:
            listed = await self.call(DEVICE, "GetServices", IncludeCapability=False)
            by_namespace = {part(one, "Namespace"): part(one, "XAddr") for one in listed or ()}
            advertised = {name: by_namespace.get(SERVICES[name]["ns"]) for name in (MEDIA, PTZ)}
        except RequestRefused:  # before ONVIF 2.0
            able = await self.call(DEVICE, "GetCapabilities", Category="All")
            advertised = {MEDIA: part(able, "Media", "XAddr"), PTZ: part(able, "PTZ", "XAddr")}
        own = urlsplit(self._connection.address)
        for name, address in advertised.items():
            if address:
                path = re.sub(r"^\w+://[^/]*", "", address.strip()).lstrip("/")
                self._addresses[name] = f"{own.scheme}://{own.netloc}/{path}"
        return set(self._addresses)

    async def call(self, service: str, operation: str, **arguments: Any) -> Any:
        try:
            return await self._send(service, operation, arguments)
        except LoginRefused:
            if not self._connection.user:
                raise LoginRefused("needs a login", "Connect it with --user.") from None
        if self._token:  # the camera's clock or its settings have changed
            self._token = None
            with suppress(LoginRefused):
                return await self._send(service, operation, arguments)
        skew = timedelta(seconds=await self.read_clock() or 0)
        user, password = self._connection.user, self._password.get_secret_value()
        self._token = UsernameDigestTokenDtDiff(user, password, dt_diff=skew, use_digest=True)
        self.login = "WS-UsernameToken"
        return await self._send(service, operation, arguments)

    async def read_clock(self) -> float | None:
        """How far the camera's clock is ahead. A token must be dated by that clock."""
        with suppress(LoginRefused, RequestRefused, AttributeError, TypeError, ValueError):
            utc = (await self._send(DEVICE, "GetSystemDateAndTime", {})).UTCDateTime
            day = datetime(utc.Date.Year, utc.Date.Month, utc.Date.Day, tzinfo=UTC)
            clock = timedelta(hours=utc.Time.Hour, minutes=utc.Time.Minute, seconds=utc.Time.Second)
            self.clock_ahead_s = (day + clock - datetime.now(UTC)).total_seconds()
        return self.clock_ahead_s

    async def _send(self, service: str, operation: str, arguments: dict[str, Any]) -> Any:
        client = self._clients[service]
        client.wsse = self._token
        try:
            proxy = client.create_service(_binding(service), self._addresses[service])
            return await proxy[operation](**arguments)
        except CameraError:
            raise
        except Fault as fault:
            raise _refusal(operation, fault) from None
        except aiohttp.ServerFingerprintMismatch:
            raise CameraError(
                "has another certificate than the one trusted", "If it was renewed, connect it again."
            ) from None
        except aiohttp.ClientConnectorCertificateError:
            raise CameraError(
                "has a certificate that this computer does not trust",
                "Read its SHA-256 fingerprint from the camera's own pages, and give it with --fingerprint.",
            ) from None
        except TimeoutError:
            raise CameraError("does not answer", _CHECK_ADDRESS) from None
        except (aiohttp.ClientError, OSError):
            raise CameraError("cannot be reached", _CHECK_ADDRESS) from None
        except (ZeepError, SyntaxError, AttributeError, LookupError, TypeError, ValueError):
            raise _not_onvif(operation) from None

    async def _exchange(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        may_digest = self._connection.user and not self._token
        response = await (self._digest(request, send) if may_digest else send(request))
        if "Authorization" in request.headers:
            self.login = "HTTP Digest"
        if response.status in (401, 403):
            problem: CameraError = _login_refused()
        elif 300 <= response.status < 400:
            problem = CameraError("redirects to another address", "Connect it by that one: try https://.")
        elif (response.content_length or 0) > _LONGEST_REPLY:
            problem = CameraError("sends far too long an answer", _CHECK_ADDRESS)
        else:
            return response
        response.close()
        raise problem


def _login_refused() -> LoginRefused:
    return LoginRefused(
        "refuses the login",
        "Check the user and password. Many cameras keep ONVIF users apart; moving one takes level Operator.",
    )


def _not_onvif(operation: str) -> CameraError:
    return CameraError(f"answers {operation} with something other than ONVIF", _CHECK_ADDRESS)


def _refusal(operation: str, fault: Fault) -> CameraError:
    if fault.code is None:  # an error page
        return _not_onvif(operation)
    codes = [code.localname for code in fault.subcodes or ()]
    if _LOGIN_FAULT.search(f"{codes} {fault.message}"):
        return _login_refused()
    return RequestRefused(f"refuses {operation}" + (f" ({codes[-1][:40]})" if codes else ""))
