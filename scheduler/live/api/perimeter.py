"""What every request passes first: checks of peer, host and origin. It adds the security headers."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from scheduler.live.exposure import Exposure

SECURITY_HEADERS = {
    # The console may load and call only this server, and may never turn a string into markup or code.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Perimeter:
    def __init__(self, app: ASGIApp, exposure: Exposure) -> None:
        self.app = app
        self.exposure = exposure

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        if scope["type"] == "websocket":  # there is none: the stream is plain HTTP, under the same checks
            return await send({"type": "websocket.close"})

        async def send_secured(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        if objection := self._objection(scope["client"][0], headers):
            return await JSONResponse({"detail": objection}, 403)(scope, receive, send_secured)
        if self.exposure.proxy and (forwarded := headers.getlist("x-forwarded-for")):
            # The proxy adds the last entry. The client could have written any before it.
            scope["client"] = (forwarded[-1].rpartition(",")[2].strip(), 0)
        return await self.app(scope, receive, _explaining_limit(scope, receive, send_secured))

    def _objection(self, peer: str, headers: Headers) -> str:
        host = headers.get("host", "")
        if not self.exposure.allows_peer(peer):
            return f"This server answers only through its proxy. Go to {self.exposure.url}."
        if not self.exposure.allows_host(host):
            return "This server does not answer to that name. Start it with --public-url to give it one."
        if "origin" in headers and not self.exposure.allows_origin(headers["origin"], host):
            return "Pages from other origins may not call this server."
        return ""


def _explaining_limit(scope: Scope, receive: Receive, send: Send) -> Send:
    """The framework refuses an oversized body in plain text, without saying what the limit is."""
    is_replaced = False

    async def send_explained(message: Message) -> None:
        nonlocal is_replaced
        if message.get("status") == 413:
            is_replaced = True
            detail = (
                f"The body is over this route's limit of {scope[MAX_BODY_SIZE_SCOPE_KEY]:,} bytes. Send less."
            )
            await JSONResponse({"detail": detail}, 413)(scope, receive, send)
        elif not is_replaced:
            await send(message)

    return send_explained
