"""Audit rows on citing evidence without reading it.

Every shortcut is given the right decision and the needed intel. Those that rank sentences are told how many
to cite, and in task 3 all of them choose within the right sector.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from geoshield.engine import Finding
from geoshield.triage.v2.audit.players import shortfall
from geoshield.triage.v2.audit.samples import CitingSample
from geoshield.triage.v2.sentences import Sentence

FIGURE = re.compile(r"[0-9]+(?:[,:][0-9]+)?")
_LEAST_GAP = 0.15

Features = Callable[[CitingSample], list[Any]]
"""A function that returns a row of features for each sentence in a sample's `of_the_site`."""


def findings(training: Sequence[CitingSample], samples: Sequence[CitingSample]) -> list[Finding]:
    trees = HistGradientBoostingClassifier(max_iter=60, random_state=0)
    words = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), min_df=3, token_pattern=r"[a-z]+"),
        LogisticRegression(C=3, max_iter=1000),
    )
    picks: dict[str, Iterable[list[Sentence]]] = {
        "everything": (each.of_the_site for each in samples),
        "nothing": ([] for _ in samples),
        "the sentences with digits": map(with_digits, samples),
        "the longest sentences": (
            _top(each, [len(one.text) for one in each.of_the_site]) for each in samples
        ),
        "the last sentences": (_top(each, range(len(each.of_the_site))) for each in samples),
        "by a model of surface features": _learned(trees, _surface, training, samples),
        "by a model of each sentence's words": _learned(words, _texts, training, samples),
    }
    return [
        shortfall(
            f"citing {name}",
            _LEAST_GAP,
            samples,
            [
                each.grade_with([one.id for one in cited])[0]
                for each, cited in zip(samples, picked, strict=True)
            ],
        )
        for name, picked in picks.items()
    ]


def with_digits(sample: CitingSample) -> list[Sentence]:
    return [each for each in sample.of_the_site if FIGURE.search(each.text)]


def _top(sample: CitingSample, ratings: Iterable[float]) -> list[Sentence]:
    ranked = sorted(zip(ratings, sample.of_the_site, strict=True), key=lambda pair: -pair[0])
    return [sentence for _, sentence in ranked[: len(sample.perfect.cited)]]


def _learned(
    model: Any, features: Features, training: Sequence[CitingSample], samples: Sequence[CitingSample]
) -> list[list[Sentence]]:
    labels = [sentence.id in each.perfect.cited for each in training for sentence in each.of_the_site]
    with threadpool_limits(1):
        model.fit([row for each in training for row in features(each)], labels)
        ratings = model.predict_proba([row for each in samples for row in features(each)])[:, 1]
    ends = np.cumsum([len(each.of_the_site) for each in samples])[:-1]
    return [_top(each, own) for each, own in zip(samples, np.split(ratings, ends), strict=True)]


def _texts(sample: CitingSample) -> list[str]:
    return [each.text for each in sample.of_the_site]


def _surface(sample: CitingSample) -> list[list[float]]:
    """Describe each sentence by its id, position, length, digits, capitals and punctuation."""
    sentences = sample.of_the_site
    lengths = sorted(len(each.text) for each in sentences)
    return [
        [
            int(each.id[1:]),
            position,
            len(sentences) - position,
            len(sentences),
            each.source.startswith("intel"),
            len(each.text),
            lengths.index(len(each.text)),
            sum(map(str.isdigit, each.text)),
            sum(map(str.isupper, each.text)),
            len(FIGURE.findall(each.text)),
            *map(each.text.count, " ,:("),
        ]
        for position, each in enumerate(sentences)
    ]
