"""Sending one request to a language model's server.

No message here quotes the server or the HTTP library, since either could repeat the key.
"""

import asyncio
import json
import ssl

import httpx

from omopmap.matching.language_model.server import LanguageModel

_MOST_BYTES = 2_000_000
_LONGEST_WAIT = 60


class RequestFailedError(Exception):
    """One request got no usable answer. Others may."""


class ServerTroubleError(RequestFailedError):
    """The server stalled, broke off or failed, which may pass."""


class ServerBusyError(ServerTroubleError):
    """The server asked for the request to be sent again after `wait` seconds."""

    def __init__(self, message: str, wait: int) -> None:
        super().__init__(message)
        self.wait = wait


class ServerUnusableError(Exception):
    """No request can succeed until the server or the settings are put right."""


def connect(model: LanguageModel) -> httpx.AsyncClient:
    """A client that reaches only the model's address: it uses no proxy and follows no redirect."""
    key = {"Authorization": f"Bearer {model.key}"} if model.key else {}
    return httpx.AsyncClient(
        headers={"Content-Type": "application/json", "Accept-Encoding": "identity", **key},
        verify=ssl.create_default_context(),  # The system's certificates, or SSL_CERT_FILE's.
        trust_env=False,
        follow_redirects=False,
        timeout=httpx.Timeout(None, connect=10),
    )


async def complete(client: httpx.AsyncClient, model: LanguageModel, body: bytes) -> str:
    """Send `body`, and return the text of the model's reply."""
    try:
        async with (
            asyncio.timeout(model.timeout),
            client.stream("POST", model.url, content=body) as response,
        ):
            _check_status(response)
            return _reply(await _read(response))
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL, UnicodeError) as error:
        raise ServerUnusableError(_why_unreached(error)) from None
    except TimeoutError:
        raise ServerTroubleError(
            f"A reply took over {model.timeout:,} s (OMOPMAP_LLM_TIMEOUT)."
        ) from None
    except (httpx.HTTPError, OSError):
        raise ServerTroubleError("Its server broke off a reply.") from None


def _why_unreached(error: BaseException | None) -> str:
    """The remedy for a failed connection, from the TLS error behind it if there is one."""
    match error:
        case None:
            return "Its server could not be reached: check that it runs, and OMOPMAP_LLM_URL."
        case ssl.SSLCertVerificationError():
            return (
                "Its server's certificate is untrusted, expired or for another name: check "
                "OMOPMAP_LLM_URL, or set SSL_CERT_FILE to its issuer's certificate."
            )
        case ssl.SSLError(errno=ssl.SSL_ERROR_SSL):
            return "Its server did not take an HTTPS connection: check OMOPMAP_LLM_URL."
        case _:
            return _why_unreached(error.__cause__ or error.__context__)


def _check_status(response: httpx.Response) -> None:
    status = response.status_code
    said = f"Its server answered HTTP {status}"
    if response.is_success:
        return
    if status < 400:
        raise ServerUnusableError(f"{said}, and no redirect is followed: check OMOPMAP_LLM_URL.")
    if status in (401, 403):
        raise ServerUnusableError(f"{said}: check OMOPMAP_LLM_KEY.")
    if status == 402:
        raise ServerUnusableError(f"{said}: the account of OMOPMAP_LLM_KEY may have no credit.")
    if status in (404, 405):
        raise ServerUnusableError(f"{said}: check OMOPMAP_LLM_URL and OMOPMAP_LLM_MODEL.")
    if status in (429, 503):
        wait = response.headers.get("Retry-After", "")[:9]
        seconds = min(int(wait), _LONGEST_WAIT) if wait.isdecimal() else 2
        raise ServerBusyError(f"{said}: it is busy.", seconds)
    if status == 408 or status >= 500:
        raise ServerTroubleError(f"{said}: its log should say why.")
    raise RequestFailedError(
        f"{said}: its context may be too small, or it may not accept structured output, "
        "OMOPMAP_LLM_MODEL or a parameter (see OMOPMAP_LLM_OPTIONS). Its log should say which."
    )


async def _read(response: httpx.Response) -> bytes:
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > _MOST_BYTES:
            raise RequestFailedError("A reply was far longer than any answer.")
    return bytes(content)


def _reply(content: bytes) -> str:
    match _parsed(content):
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            text = _text(message.get("content"))
        case _:
            raise ServerTroubleError("A reply was not a chat completion: check OMOPMAP_LLM_URL.")
    # A model held to a schema may finish its JSON, then pad it with spaces up to the limit.
    if choice.get("finish_reason") == "length" and _parsed(text) is None:
        raise RequestFailedError(
            "A reply was cut off: raise the server's context, or max_tokens in OMOPMAP_LLM_OPTIONS."
        )
    if not text.strip():
        raise RequestFailedError("A reply had no text: the model refused, or gave only reasoning.")
    return text


def _text(content: object) -> str:
    """The text of a message, whose content is a string, a list of parts, or null."""
    match content:
        case str(text) | {"type": "text", "text": str(text)}:
            return text
        case list(parts):
            return "".join(_text(part) for part in parts if isinstance(part, dict))
    return ""


def _parsed(content: str | bytes) -> object:
    """The JSON value in `content`, or None if it is not JSON."""
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return None
