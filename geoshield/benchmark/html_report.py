"""A benchmark as one HTML file that loads nothing: a chart, the tables and each agent's worst episodes.

It is built as a tree of elements, so that names and replies can only ever be text.
"""

import json
from importlib.resources import files
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from geoshield import runner
from geoshield.benchmark.players import YARDSTICK
from geoshield.benchmark.tables import Table, adaptations_of, all_tables
from geoshield.benchmark.tally import EpisodeTally, Tally
from geoshield.engine import Case
from geoshield.registry import get_task
from geoshield.wire import Json

_WORST_SHOWN = 5
_COLOURS = 6


def to_html(document: Json, tally: Tally) -> str:
    page = Element("html", lang="en")
    head = _add(page, "head")
    _add(head, "meta", charset="utf-8")
    _add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    _add(head, "title", "GeoShield benchmark")
    _add(head, "style", (files("geoshield.benchmark") / "report.css").read_text(encoding="utf-8"))
    body = _add(_add(page, "body"), "main")
    _introduction(body, document)
    _chart(body, document, tally)
    for table in all_tables(document):
        _table(body, table)
    _add(body, "h2", "Worst episodes")
    for agent in [agent for agent in tally.agents if agent != YARDSTICK] or [YARDSTICK]:
        _worst_episodes(body, tally, agent)
    return f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n"


def _add(parent: Element, tag: str, text: str | None = None, **attributes: str) -> Element:
    """Append a child element to `parent` and return it. Pass the attribute `class` as `class_`."""
    element = SubElement(parent, tag, {name.rstrip("_"): value for name, value in attributes.items()})
    element.text = text
    return element


def _introduction(body: Element, document: Json) -> None:
    _add(body, "h1", "GeoShield benchmark")
    played = f"seeds 0 to {document['seeds'] - 1:,} of the {document['split']} split"
    _add(
        body,
        "p",
        f"Every agent played {played}, on GeoShield {document['geoshield']}. Scores run from 0 to 1.",
    )
    if not document["complete"]:
        _add(
            body,
            "p",
            "The run was cut short. Only tasks that an agent finished are scored.",
            class_="warning",
        )
    for model in document["models"].values():
        parameters = json.dumps(model["parameters"]) if model["parameters"] else "default parameters"
        _add(body, "p", f"{model['name']} at {model['server']}, with {parameters}", class_="muted")


def _chart(body: Element, document: Json, tally: Tally) -> None:
    _add(body, "h2", "Mean scores, with 95% intervals")
    chart = _add(body, "div", class_="chart")
    groups = {"All tasks": document["overall"]} if len(tally.tasks) > 1 else {}
    for task in tally.tasks:
        title = f"{task} · {get_task(task)[1].name}"
        groups[title] = [result for result in document["results"] if result["task"] == task]
    for title, rows in groups.items():
        figure = _add(chart, "figure")
        _add(figure, "figcaption", title)
        for row in rows:
            if row["mean"] is not None:
                _bar(figure, row, tally.agents.index(row["agent"]))


def _bar(figure: Element, row: Json, place: int) -> None:
    low, high = (f"{end:.2%}" for end in row["interval"])
    _add(figure, "span", row["agent"], class_="name")
    label = f"{row['mean']:.3f}, between {row['interval'][0]:.3f} and {row['interval'][1]:.3f}"
    drawing = _add(figure, "svg", role="img", height="18")
    _add(drawing, "title", label)
    _add(drawing, "rect", class_="track", width="100%", height="18")
    colour = f"series-{(place - 1) % _COLOURS + 1}" if place else "yardstick"
    _add(drawing, "rect", class_=colour, width=f"{row['mean']:.2%}", height="18")
    _add(drawing, "line", x1=low, x2=high, y1="9", y2="9")
    for end in (low, high):
        _add(drawing, "line", x1=end, x2=end, y1="4", y2="14")
    _add(figure, "span", f"{row['mean']:.3f}", class_="figure")
    if row["adaptations"]:
        _add(figure, "span", f"Adapted: {adaptations_of(row)}", class_="adapted warning")


def _table(body: Element, table: Table) -> None:
    _add(body, "h2", table.title)
    region = _add(body, "div", class_="scroll", tabindex="0", role="region", **{"aria-label": table.title})
    drawn = _add(region, "table")
    headings = table.names + table.figures + table.remarks
    kinds = ["text"] * len(table.names) + ["figure"] * len(table.figures) + ["remark"] * len(table.remarks)
    for part, tag, rows in (("thead", "th", [headings]), ("tbody", "td", table.rows)):
        section = _add(drawn, part)
        for row in rows:
            line = _add(section, "tr")
            for kind, text in zip(kinds, row, strict=True):
                _add(line, tag, text, class_=kind)


def _worst_episodes(body: Element, tally: Tally, agent: str) -> None:
    # Each task's worst comes before any task's second worst, since tasks differ in their usual score.
    kept = [
        (place, episode.score, task, episode)
        for task in tally.tasks
        for place, episode in enumerate(tally.cells[task, agent].worst)
    ]
    _add(body, "h3", agent)
    for _, _, task, episode in sorted(kept, key=lambda entry: entry[:2])[:_WORST_SHOWN]:
        _episode(body, task, tally.split, episode)


def _episode(body: Element, task_name: str, split: str, episode: EpisodeTally) -> None:
    engine, task = get_task(task_name)
    actions = [step["action"] for step in episode.steps]
    replayed = runner.trajectory(engine, Case(task.task_id, episode.seed, split), actions)
    seen = [replayed["initial_observation"], *(step["observation"] for step in replayed["steps"])]
    details = _add(body, "details")
    _add(details, "summary", f"{task_name}, seed {episode.seed}: {episode.score:.3f}")
    _add(details, "p", str(replayed["steps"][-1]["info"].get("feedback", "")))
    steps = _add(details, "ol")
    for step, observation in zip(episode.steps, seen, strict=False):
        item = _add(steps, "li")
        _folded(item, "Observation", _pretty(observation))
        if step["reply"] is not None:
            _folded(item, "Reply", step["reply"] or "(empty)")
        _add(item, "pre", json.dumps(step["action"], ensure_ascii=False))
        outcome = f"Reward {step['reward']:.2f}" + (f". Invalid: {step['error']}" if step["error"] else "")
        _add(item, "p", outcome, class_="warning" if step["error"] else "muted")


def _folded(parent: Element, title: str, text: str) -> None:
    details = _add(parent, "details")
    _add(details, "summary", title)
    _add(details, "pre", text)


def _pretty(observation: Json) -> str:
    def line(name: str, value: Any) -> str:
        return f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"

    return "\n".join(line(name, value) for name, value in observation.items() if value is not None)
