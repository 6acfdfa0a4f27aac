"""Models that are trained on `train` cases and never compare a reading with its record by the doctrine.

Each takes the answer with the best expected score. In task 3 one model rates every sector alike, which is
stronger than one model of three answers.
"""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from geoshield.engine import Finding
from geoshield.triage.actions import Action
from geoshield.triage.audit.samples import Sample, Scale, site_with_gap
from geoshield.triage.observation import texts_of
from geoshield.triage.tasks import SECTORS
from geoshield.wire import Json

_FIGURE = re.compile(r"[0-9]+(?:[,:][0-9]+)?")
_MIDDLING_DISTANCE = 1


class _Learner(NamedTuple):
    model: Any
    features: Callable[[Sample, int], Any]
    """Turns a sample, and the index of one of its sites, into the model's input."""
    nearness: int | None = None
    """The levels added for nearness to the border, if this learner cannot see the distance."""


def findings(training: Sequence[Sample], samples: Sequence[Sample]) -> list[Finding]:
    return blind_findings(training, samples) + reading_findings(training, samples)


def blind_findings(training: Sequence[Sample], samples: Sequence[Sample]) -> list[Finding]:
    """Check that models gain nothing from the fields that should not reveal the answer."""
    scale = Scale(samples)
    blind = {"model of side fields and rewards": _side_fields, "model of counts and markers": _shape}
    # On matrices this small, more threads only wait for each other.
    with threadpool_limits(1):
        return [
            scale.no_better_than_constant(
                name, _guesses(_Learner(_forest(), features, _MIDDLING_DISTANCE), training, samples)
            )
            for name, features in blind.items()
        ]


def reading_findings(training: Sequence[Sample], samples: Sequence[Sample]) -> list[Finding]:
    """Check that models of a report's words or figures do badly on the hard cases."""
    hard = Scale([sample for sample in samples if sample.is_hard])
    tfidf = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), min_df=3, sublinear_tf=True, token_pattern=r"\w+"),
        LogisticRegression(C=3, max_iter=1000),
    )
    reading = {
        "TF-IDF and logistic regression": _Learner(tfidf, _all_text),
        "trees on the figures and topics": _Learner(_forest(), _figures),
    }
    with threadpool_limits(1):
        return [
            hard.under_half(name, _guesses(each, training, hard.samples)) for name, each in reading.items()
        ]


def _forest() -> Any:
    trees = RandomForestClassifier(n_estimators=60, min_samples_leaf=10, max_features=0.25, random_state=0)
    return make_pipeline(DictVectorizer(sparse=False), trees)


def _guesses(learner: _Learner, training: Sequence[Sample], samples: Sequence[Sample]) -> list[Action]:
    scores = np.array(
        [[each.score(action) for action in each.choices(learner.nearness)] for each in training]
    )
    if training[0].task_id == 3:
        labels, payoffs = scores.argsort(axis=1).argsort(axis=1).ravel(), scores.reshape(-1, 1)
    else:
        labels, payoffs = scores.argmax(axis=1), scores
    learner.model.fit(_rows(learner, training), labels)
    by_label = np.array([payoffs[labels == label].mean(axis=0) for label in learner.model.classes_])
    expected = (learner.model.predict_proba(_rows(learner, samples)) @ by_label).reshape(len(samples), -1)
    return [each.choices(learner.nearness)[row.argmax()] for each, row in zip(samples, expected, strict=True)]


def _rows(learner: _Learner, samples: Sequence[Sample]) -> list[Any]:
    return [
        learner.features(sample, site) for sample in samples for site in range(len(sample.scenario.sites))
    ]


def _text(sample: Sample, site: int) -> str:
    return texts_of(sample.opening)[site]


def _intel(sample: Sample, site: int) -> str:
    found = sample.informed.observation["investigation_results"]
    return str(found.get(SECTORS[site], "")) if sample.task_id == 3 else " ".join(found.values())


def _all_text(sample: Sample, site: int) -> str:
    return f"{sample.opening['context']} {_text(sample, site)} {_intel(sample, site)}"


def _side_fields(sample: Sample, site: int) -> Json:
    seen = sample.opening
    lengths = [len(text) for text in texts_of(seen)]
    features = {
        **dict.fromkeys(f"{seen['context']} {seen['hint']}".split(), 1),
        "difficulty": seen["difficulty"],
        "case_id": int(seen["case_id"][:4], 16),
        "reward": sample.informed.reward,
        "position": site,
        "length": lengths[site],
        "length against the longest": lengths[site] - max(lengths),
        "length of intel": len(_intel(sample, site)),
    }
    if seen["sectors"]:
        sector = seen["sectors"][site]
        features |= {"anomaly_type": sector["anomaly_type"], "confidence": sector["confidence"]}
        place_and_time = _FIGURE.findall(f"{sector['coordinates']} {sector['timestamp'].replace(':', ' ')}")
        features |= {f"stamp {index}": int(figure) for index, figure in enumerate(place_and_time)}
    return features


def _shape(sample: Sample, site: int) -> Json:
    text, checks = _text(sample, site), sample.scenario.sites[site].checks
    return {
        **{mark: text.count(mark) for mark in " .,;:(\n"},
        "digits": sum(map(str.isdigit, text)),
        "digits in intel": sum(map(str.isdigit, _intel(sample, site))),
        "figures": len(_FIGURE.findall(text)),
        "record missing": site_with_gap(sample.scenario) == site,
        "record missing somewhere": sample.scenario.withheld is not None,
        "disputes": sum("revised" in check.facts for check in checks),
        "allowances": sum("extra" in check.facts for check in checks),
    }


def _figures(sample: Sample, site: int) -> Json:
    """Describe the figures' sizes, repeats and ratios, and the topics that a keyword search finds."""
    text = f"{_text(sample, site)} {_intel(sample, site)}"
    figures = [int(re.sub("[,:]", "", figure)) for figure in _FIGURE.findall(text)]
    steps = sorted(max(pair) / max(1, min(pair)) for pair in pairwise(figures))
    scenario, checks = sample.scenario, sample.scenario.sites[site].checks
    return {
        **_shape(sample, site),
        **{f"largest {rank}": figure for rank, figure in enumerate(sorted(figures, reverse=True)[:6])},
        **{f"smallest step {rank}": step for rank, step in enumerate(steps[:4])},
        **{check.situation: 1 + (check is scenario.withheld) for check in checks},
        **{check.topic: 1 + ("revised" in check.facts) for check in checks},
        "repeats": len(figures) - len(set(figures)),
        "distance": scenario.sites[site].distance,
    }
