"""Which model to ask, on which server and with which key, from the environment's variables or ./.env."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import httpx
from dotenv import dotenv_values

from geoshield import wire
from geoshield.agents.providers import OTHER, PROVIDERS, Provider
from geoshield.errors import RequestError
from geoshield.parsing import shown, whole_number
from geoshield.wire import Json

# In order of preference. Without API_BASE_URL a key goes only to the service that issued it.
_DEFAULT_KEYS = {
    "API_KEY": None,
    "HF_TOKEN": "https://router.huggingface.co/v1",
    "GROQ_API_KEY": "https://api.groq.com/openai/v1",
}
_RESERVED_PARAMETERS = {
    "model": "name the model with MODEL_NAME or --model",
    "messages": "the agent writes them",
    "stream": "the agent reads whole replies",
    "api_key": "parameters are logged, so put the key in API_KEY",
}
# A model's own name may hold an @, as in "@cf/meta/llama".
_NAME_AT_SERVER = re.compile(r"(?P<name>.*?)@(?P<url>https?://[^#]*)(?:#(?P<variable>.*))?", re.IGNORECASE)
_DEFAULT_TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class ModelSettings:
    name: str
    base_url: str
    key: str = field(repr=False)
    parameters: Json
    """The request parameters that the user chose. None leaves a parameter out."""
    timeout_seconds: float

    @property
    def server(self) -> str:
        """The server's address without any password or query, so that it is safe to log."""
        return str(httpx.URL(self.base_url).copy_with(userinfo=b"", query=None)).rstrip("/")

    @property
    def provider(self) -> Provider:
        return PROVIDERS.get(httpx.URL(self.base_url).host, OTHER)


def read_model_settings(model: str | None = None, parameters: Json | None = None) -> ModelSettings:
    """The settings for `NAME`, `NAME@URL` or `NAME@URL#KEY_VARIABLE`; by default, for MODEL_NAME."""
    variables = _read_variables()
    base_url, key_name = _default_server(variables)
    name = variables.get("MODEL_NAME", "") if model is None else model.strip()
    if own := _NAME_AT_SERVER.fullmatch(name):
        name = own["name"]
        base_url, key_name = own["url"], _key_name_for(own, variables, base_url, key_name)
    if not base_url or not _address(base_url):
        raise RequestError("set API_BASE_URL to an OpenAI-compatible server, like http://127.0.0.1:8080/v1")
    if not name:
        raise RequestError("set MODEL_NAME, or --model, to the model that the llm agent should ask")
    key = variables.get(key_name, "")
    if not (key.isascii() and key.isprintable()):
        raise RequestError(f"{key_name} holds characters that no key has; copy it again")
    chosen = {**_saved_parameters(variables), **(parameters or {})}
    for reserved in chosen.keys() & _RESERVED_PARAMETERS.keys():
        raise RequestError(f"the parameter {reserved} cannot be set: {_RESERVED_PARAMETERS[reserved]}")
    timeout = _positive(variables, "MODEL_TIMEOUT") or _DEFAULT_TIMEOUT_SECONDS
    return ModelSettings(name, base_url, key, chosen, timeout)


def _default_server(variables: Mapping[str, str]) -> tuple[str | None, str]:
    """Return the default server's address, and the name of the variable that holds its key."""
    url = variables.get("API_BASE_URL")
    names = ["API_KEY", _provider_key_name(url), *_DEFAULT_KEYS]
    key_name = next((name for name in names if name in variables), "API_KEY")
    return url or _DEFAULT_KEYS[key_name], key_name


def _key_name_for(
    own: re.Match[str], variables: Mapping[str, str], default_url: str | None, default_key_name: str
) -> str:
    """Return the name of the variable with this server's key, so that it never gets another's."""
    address, default = _address(own["url"]), _address(default_url)
    if address is None:
        raise RequestError(f"the server of {shown(own['name'])} is no address like http://127.0.0.1:8080/v1")
    if own["variable"] is not None:
        if own["variable"] not in variables:
            # It is not quoted, since it may be the key itself.
            raise RequestError(f"what follows # for {shown(own['name'])} must name a variable that is set")
        return own["variable"]
    if default and (default.scheme, default.netloc) == (address.scheme, address.netloc):
        return default_key_name
    return _provider_key_name(own["url"])


def _provider_key_name(url: str | None) -> str:
    address = _address(url)
    return PROVIDERS.get(address.host, OTHER).key_variable if address and address.scheme == "https" else ""


def _saved_parameters(variables: Mapping[str, str]) -> Json:
    try:
        parameters = wire.loads(variables.get("MODEL_PARAMS", "{}"))
    except RequestError:
        parameters = None
    if not isinstance(parameters, dict):
        raise RequestError('MODEL_PARAMS must be a JSON object, like {"temperature": 0.7}')
    max_tokens = _positive(variables, "MODEL_MAX_TOKENS")
    return {"max_tokens": max_tokens, **parameters} if max_tokens else parameters


def _positive(variables: Mapping[str, str], name: str) -> int | None:
    if name not in variables:
        return None
    number = whole_number(variables[name])
    if number is None or number < 1:
        raise RequestError(f"{name} must be a whole number above 0")
    return number


def _address(text: str | None) -> httpx.URL | None:
    try:
        url = httpx.URL(text or "")
    except httpx.InvalidURL:
        return None
    return url if url.scheme in ("http", "https") and url.host else None


def _read_variables() -> Mapping[str, str]:
    try:
        saved = dotenv_values(".env", encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise RequestError(".env is not UTF-8 text; save it as UTF-8") from None
    pairs = [*saved.items(), *os.environ.items()]
    return {name: value.strip() for name, value in pairs if value and value.strip()}
