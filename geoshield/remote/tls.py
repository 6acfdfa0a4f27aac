"""Whom the kit trusts when it calls a site or a model, and what it says of a certificate that it refuses."""

import os
import ssl

import certifi
import truststore

from geoshield.errors import RequestError


def tls_context() -> ssl.SSLContext:
    """Trust the system's authorities, and those in SSL_CERT_FILE or else certifi's.

    The system's store is where a school or a firm installs the authority of its inspecting proxy. From Python
    3.13, `ssl.create_default_context` refuses many of those for a missing extension, which browsers accept.
    """
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    file = os.environ.get("SSL_CERT_FILE") or certifi.where()
    try:
        context.load_verify_locations(file, os.environ.get("SSL_CERT_DIR") or None)
    except OSError as error:
        cause = "it holds no certificate in PEM form" if isinstance(error, ssl.SSLError) else error.strerror
        raise RequestError(f"cannot use SSL_CERT_FILE, {file}: {cause}") from None
    return context


def certificate_problem(error: BaseException | None) -> str | None:
    """Return the cause and the remedy if a refused certificate led to this error."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    if error is None:
        return None
    return (
        f"its certificate is not trusted ({getattr(error, 'verify_message', error)}). If your network "
        "inspects HTTPS, install its authority in the system's trust store, or name its file in SSL_CERT_FILE"
    )
