"""Word vectors from WordLlama's static embeddings, in integer arithmetic.

Only two data files of the `wordllama` package are used, and both are checked against their digests. Its code
is never imported: it computes in floating point, and would download what it lacks. Tokenizing is done here
too, so that no release of a library can move a score.
"""

import hashlib
import json
import math
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from geoshield.errors import EngineError
from geoshield.triage.v2.tasks import FULL

Vector = NDArray[np.int64]

REQUIREMENT = "wordllama==0.4.0.post1"
_WEIGHTS = "weights/l2_supercat_256.safetensors"
_TOKENIZER = "tokenizers/l2_supercat_tokenizer_config.json"
_SHA256 = {
    _WEIGHTS: "64b47a2dc493cb8e85944076601189739852d7b64e0e1eedcb1937a251cd9fd5",
    _TOKENIZER: "93248f2a9ec36c7b35f700a033d5f36228aae48db61aee31007fa49062cdeb68",
}
_HEADER_BYTES = 96
_DIMENSIONS = 256
# A power of two, so that scaling a weight is exact and rounding it gives the same integer on every CPU.
_WEIGHT_SCALE = 1024
_WORD_LENGTH = 1024
"""The Euclidean length to which every word's vector is scaled."""
_MOST_WORDS = 200
"""How many distinct words of a text `nearest_words` takes, since it compares every pair."""


class _Model(NamedTuple):
    weights: NDArray[np.float16]
    token_ids: dict[str, int]
    merge_ranks: dict[str, int]


@cache
def load_model() -> _Model:
    """Read and verify the model's files. Raises `EngineError` if they are missing or differ."""
    weights = np.frombuffer(_read_verified(_WEIGHTS), "<f2", offset=_HEADER_BYTES).reshape(-1, _DIMENSIONS)
    tokenizer = json.loads(_read_verified(_TOKENIZER))["model"]
    return _Model(weights, tokenizer["vocab"], {pair: rank for rank, pair in enumerate(tokenizer["merges"])})


def tokenize(word: str) -> list[int]:
    """Encode one word by byte-pair merges, spelling an unknown character as its bytes."""
    _, token_ids, ranks = load_model()
    pieces = list(f"▁{word}")
    while merges := [
        (ranks[pair], index) for index, pair in enumerate(map(" ".join, pairwise(pieces))) if pair in ranks
    ]:
        index = min(merges)[1]
        pieces[index : index + 2] = [pieces[index] + pieces[index + 1]]
    return [
        token_ids[token]
        for piece in pieces
        for token in ([piece] if piece in token_ids else [f"<0x{byte:02X}>" for byte in piece.encode()])
    ]


@lru_cache(maxsize=4096)
def word_vector(word: str) -> Vector:
    """Return the sum of the word's token vectors, scaled to a fixed length. The caller must not change it."""
    rows = load_model().weights[tokenize(word)].astype(np.float32)
    total: Vector = np.rint(rows * _WEIGHT_SCALE).astype(np.int64).sum(axis=0)
    # Half the divisor is added, so that division rounds to the nearest integer.
    length = max(1, math.isqrt(int(total @ total)))
    return (total * _WORD_LENGTH + length // 2) // length


def add_vectors(vectors: Iterable[Vector]) -> Vector:
    total = np.zeros(_DIMENSIONS, np.int64)
    for vector in vectors:
        total += vector
    return total


def cosine(one: Vector, other: Vector) -> int:
    """Return the cosine similarity in thousandths, or 0 if either vector is zero."""
    lengths = math.isqrt(int(one @ one) * int(other @ other))
    return int(one @ other) * FULL // lengths if lengths else 0


def nearest_words(some: Iterable[str], others: Iterable[str]) -> int:
    """Return the similarity, in thousandths, of the most alike pair of words, one from each side."""
    sides = [
        [word_vector(word) for word in list(dict.fromkeys(side))[:_MOST_WORDS]] for side in (some, others)
    ]
    if not all(sides):
        return 0
    return int((np.array(sides[0]) @ np.array(sides[1]).T).max()) * FULL // _WORD_LENGTH**2


def _read_verified(name: str) -> bytes:
    package = find_spec("wordllama")
    path = Path(package.origin).parent / name if package and package.origin else None
    if path is None or not path.is_file():
        raise EngineError(
            f"triage-v2 needs word embeddings for tasks 3 and 4: pip install {REQUIREMENT} "
            "(docs/environments/triage-v2.md has another way, where that has no wheel)"
        )
    data = path.read_bytes()
    if name == _TOKENIZER:
        data = data.replace(b"\r\n", b"\n")  # The wheels for Windows have the same text with CRLF.
    if hashlib.sha256(data).hexdigest() != _SHA256[name]:
        raise EngineError(
            f"{path} is not the file that triage-v2 pins: pip install --force-reinstall {REQUIREMENT}"
        )
    return data
