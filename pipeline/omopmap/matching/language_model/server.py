"""The OpenAI-compatible server that a site has configured, and the requests for it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from omopmap.environment import read_environment
from omopmap.errors import OmopmapError
from omopmap.hashing import digest
from omopmap.matching.language_model.answers import answer_schema
from omopmap.matching.language_model.prompts import Prompt, instructions
from omopmap.schema.cdm import Cdm

_PATH = "/chat/completions"
_BASE_TOKENS, _COLUMN_TOKENS = 200, 150
"""A reply's limit in tokens: a fixed part, and a part for each column asked about."""


@dataclass(frozen=True)
class LanguageModel:
    """A model on a server, and the limits on one run for one source."""

    url: str
    """Where requests go. It holds no secret."""
    name: str
    key: str = field(repr=False)
    options: Mapping[str, object]
    """Members to add to each request. One that is None is removed instead."""
    requests: int
    seconds: int
    timeout: int
    """The limit for one request, in seconds."""
    parallel: int

    @property
    def version(self) -> str:
        """An id of the server, the model and its options. The key is no part of it."""
        return digest(self.url, self.name, json.dumps(self.options, sort_keys=True))[:8]

    def request(self, prompt: Prompt, cdm: Cdm) -> bytes:
        """The body of the request for `prompt`, exactly as it is sent."""
        schema = {"name": "mapping", "strict": True, "schema": answer_schema(prompt, cdm)}
        body = {
            "model": self.name,
            "messages": [
                {"role": "system", "content": instructions(cdm)},
                {"role": "user", "content": prompt.text},
            ],
            "response_format": {"type": "json_schema", "json_schema": schema},
            "temperature": 0,
            "max_tokens": _BASE_TOKENS + _COLUMN_TOKENS * len(prompt.columns),
            **self.options,
        }
        kept = {name: value for name, value in body.items() if value is not None}
        return json.dumps(kept, ensure_ascii=False).encode(errors="replace")


def configured_model() -> LanguageModel | None:
    """The language model that the environment names, or None where OMOPMAP_LLM_URL is not set."""
    model = read_model_settings()
    return model if model.url else None


def read_model_settings() -> LanguageModel:
    """The `OMOPMAP_LLM_` variables, even with no address. A bad one is named, but never quoted."""
    given = read_environment()
    url, name = given.llm_url.strip(), given.llm_model.strip()
    key = given.llm_key.strip().removeprefix("Bearer ")
    if url and not name:
        raise OmopmapError("Set OMOPMAP_LLM_MODEL to the name that the server has for its model.")
    if not (key.isascii() and key.isprintable()):
        raise OmopmapError("OMOPMAP_LLM_KEY has a character that no key has. Copy it again.")
    return LanguageModel(
        url and _endpoint(url),
        name,
        key,
        _options(given.llm_options),
        given.llm_requests,
        given.llm_seconds,
        given.llm_timeout,
        given.llm_parallel,
    )


def _endpoint(url: str) -> str:
    """The address of the chat API, from that address, the API's base, or the server alone.

    >>> _endpoint("http://127.0.0.1:8000"), _endpoint("https://ai.example.org/openai/v1/")
    ('http://127.0.0.1:8000/v1/chat/completions', 'https://ai.example.org/openai/v1/chat/completions')
    """
    try:
        parts = urlsplit(url)
        whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        whole = False
    if not whole or not url.isprintable() or set(url) & set("@?# "):
        raise OmopmapError(
            "Set OMOPMAP_LLM_URL to an address such as http://127.0.0.1:8000/v1, with no user, "
            "password or query. A key belongs in OMOPMAP_LLM_KEY."
        )
    base = parts.path.rstrip("/")
    return f"{parts.scheme}://{parts.netloc}{(base or '/v1').removesuffix(_PATH)}{_PATH}"


def _options(text: str) -> dict[str, object]:
    try:
        options = json.loads(text or "{}")
        json.dumps(options, allow_nan=False)  # Python reads NaN, which is not JSON.
    except ValueError:
        options = None
    if not isinstance(options, dict):
        raise OmopmapError('Set OMOPMAP_LLM_OPTIONS to a JSON object, such as {"seed": 1}.')
    if options.get("stream"):
        raise OmopmapError('Remove "stream" from OMOPMAP_LLM_OPTIONS: replies are read whole.')
    # Either would make the record of what was asked, or of which model answered, untrue.
    if "messages" in options:
        raise OmopmapError('Remove "messages" from OMOPMAP_LLM_OPTIONS: omopmap writes them.')
    if options.get("model") is not None:
        raise OmopmapError('Remove "model" from OMOPMAP_LLM_OPTIONS, and set OMOPMAP_LLM_MODEL.')
    return options
