"""A benchmark as one HTML file that loads nothing: a chart, the tables and each agent's worst episodes.

It is built as a tree of elements, so that names and replies can only ever be text.
"""

import json
from importlib.resources import files
from xml.etree.ElementTree import Element, SubElement, tostring

from geoshield.benchmark.players import YARDSTICK
from geoshield.benchmark.replaying import PLAYED_ANEW, trajectory
from geoshield.benchmark.tables import Table, adaptations_of, all_tables
from geoshield.benchmark.tally import EpisodeTally, Tally
from geoshield.engine import Case
from geoshield.registry import get_task
from geoshield.replay_page import Replay, player
from geoshield.wire import Json

_WORST_SHOWN = 5
_COLOURS = 6


def to_html(document: Json, tally: Tally) -> str:
    page = Element("html", lang="en")
    head = _add(page, "head")
    _add(head, "meta", charset="utf-8")
    _add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    _add(head, "title", "GeoShield benchmark")
    _add(head, "style", _own_file("report.css"))
    body = _add(_add(page, "body"), "main")
    _introduction(body, document)
    _chart(body, document, tally)
    for table in all_tables(document):
        _table(body, table)
    _add(body, "h2", "Worst episodes")
    for agent in [agent for agent in tally.agents if agent != YARDSTICK] or [YARDSTICK]:
        _worst_episodes(body, tally, agent)
    _add(body, "template", id="player").extend(player())
    _add(body, "script", _own_file("report.js"), type="module")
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
        _episode(body, agent, task, tally.split, episode)


def _episode(body: Element, agent: str, task_name: str, split: str, episode: EpisodeTally) -> None:
    """Add a folded episode, which `report.js` turns into a replay when it is opened."""
    engine, task = get_task(task_name)
    replayed = trajectory(engine, Case(task.task_id, episode.seed, split), episode.steps)
    title = f"{task_name}, seed {episode.seed}"
    details = _add(body, "details")
    _add(details, "summary", f"{title}: {episode.score:.3f}")
    _add(details, "p", str(replayed["steps"][-1]["info"].get("feedback", "")))
    replay = Replay(
        f"{agent}: {title}", engine, {agent: replayed}, [] if engine.replayable else [PLAYED_ANEW]
    )
    _add(details, "template").append(replay.content())


def _own_file(name: str) -> str:
    return (files("geoshield.benchmark") / name).read_text(encoding="utf-8")
