"""Who can reach the server. Beyond loopback, it takes TLS or a declared proxy."""

import ssl
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from brb.errors import InputError

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


def invitation_link(url: str, code: str) -> str:
    """Browsers never send what follows the #, so the code reaches no proxy's log."""
    return f"{url}/#code={code}"


@dataclass(frozen=True)
class Exposure:
    host: str = "127.0.0.1"
    port: int = 8080
    public_url: str | None = None
    """What people type to get here, if that is not the address listened on."""
    tls_cert: Path | None = None
    tls_key: Path | None = None
    proxy: str | None = None
    """The address of the reverse proxy that ends TLS. No other may connect."""

    def __post_init__(self) -> None:
        for option, address in (("--host", self.address), ("--behind-proxy", self.proxy)):
            try:
                ip_address("::" if address is None else address)
            except ValueError:
                raise InputError(f"{address!r} is not an IP address", place=option) from None
        if self.tls_key and not self.tls_cert:
            raise InputError("a key needs its certificate", "Add --tls-cert FILE.")
        is_local = ip_address(self.address).is_loopback
        if not (is_local or self.tls_cert or self.proxy):
            raise InputError(
                f"serving on {self.host} without TLS would let the network read passwords and patrol routes",
                "Add --tls-cert and --tls-key, or --behind-proxy ADDRESS if a reverse proxy ends TLS.",
            )
        if not self.public_url and (self.proxy or ip_address(self.address).is_unspecified):
            remedy = "Add --public-url https://NAME, as people will type it."
            raise InputError("the server has to know the name by which it is reached", remedy)
        if self.public_url:
            self._check_public_url(self.public_url)
        if self.tls_cert:
            self._check_certificate(self.tls_cert)

    def _check_public_url(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            is_bare = parts.port != 0 and not (parts.path.strip("/") or parts.query or parts.username)
            is_good = is_bare and parts.scheme == "https" and parts.hostname
        except ValueError:
            is_good = False
        if not is_good:
            remedy = "Write it as https://NAME or https://NAME:PORT."
            raise InputError(f"{url!r} is not an https address without a path", remedy, place="--public-url")
        if not (self.tls_cert or self.proxy):
            remedy = "Add --tls-cert and --tls-key, or --behind-proxy ADDRESS."
            raise InputError("nothing here serves https", remedy, place="--public-url")

    def _check_certificate(self, certificate: Path) -> None:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, self.tls_key, password="")
        except OSError as error:
            remedy = (
                "Give a PEM certificate with --tls-cert, and its key, with no passphrase, with --tls-key."
            )
            problem = f"the certificate and its key cannot be loaded ({error.strerror})"
            raise InputError(problem, remedy, file=certificate) from None

    @property
    def address(self) -> str:
        return "127.0.0.1" if self.host == "localhost" else self.host

    @property
    def scheme(self) -> str:
        return "https" if self.tls_cert else "http"

    @property
    def url(self) -> str:
        if self.public_url:
            return self.public_url.lower().rstrip("/").removesuffix(":443")
        return f"{self.scheme}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"

    def link(self, invitation: str) -> str:
        return invitation_link(self.url, invitation)

    def allows_host(self, header: str) -> bool:
        """A name that is not ours means that someone else's page has pointed its own name at us."""
        try:
            name = urlsplit(f"//{header}").hostname
        except ValueError:
            return False
        return "@" not in header and name in (*_LOOPBACK_NAMES, self.host, urlsplit(self.url).hostname)

    def allows_origin(self, origin: str, host_header: str) -> bool:
        return origin.lower() in (self.url, f"{self.scheme}://{host_header.lower()}")

    def allows_peer(self, address: str) -> bool:
        return self.proxy is None or ip_address(address) == ip_address(self.proxy)
