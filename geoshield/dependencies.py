"""The distributions that the kit needs, by name. pyproject.toml has their versions, and the site's others.

The wheel that a site hands out requires these, and an uploaded agent's sandbox holds them.
"""

IMPORTED = (
    "aiohttp",
    "cachetools",
    "certifi",
    "click",
    "filelock",
    "httpx",
    "jsonschema",
    "numpy",
    "openai",
    "packaging",
    "pathspec",
    "pydantic",
    "python-dotenv",
    "rapidfuzz",
    "rich",
    "standardwebhooks",
    "truststore",
    "websockets",
    "yarl",
)
DATA_ONLY = ("wordllama",)
"""Only their files are read, so the kit runs without what they require in turn."""
