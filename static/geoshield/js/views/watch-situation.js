// What watch shows of an observation: the map, the sources, and the truth once it is known.
import { badge, html, svg } from "../dashboard/dom.js";
import { drawBoard } from "./watch-board.js";
import { at, terrainAt } from "./watch-grid.js";
import { blueLesson, redLesson } from "./watch-guide.js";
import * as marks from "./watch-marks.js";
import { beliefAndTruth, columnsAfter, defence, trueRoutes } from "./watch-truth.js";

const ECHO_TURNS = 3;
const EVENTS = { stopped: "a column was stopped", decoy: "a decoy was stopped", strike: "struck" };
const PHANTOM = ["Phantom", "column", "phantom", "P"];
const BLUE_KEY = [["Drone", "drone"], ["Patrol", "patrol"], ["Report", "report"], ["Real", "column", "real", "!"], ["Decoy", "column", "decoy", "D"],
  ["Unsure", "column", "unknown", "?"], ["Waypoint", "column", "waypoint"], ["Stopped", "stopped"], ["Strike", "strike"]];
const RED_KEY = [["Real", "column", "real"], ["Decoy", "column", "decoy"], PHANTOM, ["Waypoint", "column", "waypoint"], ["Stopped", "stopped"]];

// For each episode, the sources and layers that the visitor has switched off.
const hiddenIn = new WeakMap();

const key = (entries) => html("ul", { class: "key" }, entries.map(([name, ...shape]) => html("li", {}, marks.icon(...shape), name)));

const feedback = (text) => html("section", { class: "passage intel" }, html("h3", { class: "label" }, "From the field"), html("p", {}, text));

/** What stands beside the map where there is room, and otherwise under it. */
const beside = (...parts) => html("div", { class: "beside" }, parts);

export const memoryText = (title, text) => html("details", {}, html("summary", {}, title), html("pre", {}, text));

export function redSituation({ map, entries, feedback: text }, info, { position, isReplay }, limits) {
  const reveal = info?.reveal;
  const stops = new Set(info?.defenders.flatMap(({ stopped }) => stopped.filter(Boolean).map(({ cell }) => cell)));
  return [
    drawBoard(map, {
      below: reveal && trueRoutes(map, reveal, limits),
      above: [...stops].map((cell) => marks.glyph("stopped", "stopped", "", at(cell))),
      targets: reveal?.targets,
      notes: [...entries.map((cell) => [cell, "entry"]), ...[...stops].map((cell) => [cell, EVENTS.stopped])],
    }),
    beside(!isReplay && !position ? redLesson(limits) : feedback(text), key(RED_KEY), reveal && defence(info)),
  ];
}

/** What is known of a source: its reliability after the end, and before that the debriefs' tallies. */
function record(source, debriefs, info) {
  const known = info?.sources[source];
  if (known) return badge(known.turned ? "turned" : `${marks.percent(known.reliability)} true`, known.reliability > 0.5 && !known.turned ? "good" : "bad");
  const sum = (truth) => debriefs.reduce((total, { sources }) => total + sources[source][truth], 0);
  return debriefs.length > 0 && badge(`${sum("true")}/${sum("true") + sum("false")} true`, sum("true") > sum("false") ? "good" : "bad");
}

const notesOn = ({ reports, sightings, events, jam, ...observation }) => [
  ...marks.unitsOf(observation).map(({ cell, name }) => [cell, name]),
  ...reports.map(({ cell, source }) => [cell, `reported by ${source}`]),
  ...sightings.map(({ cell, kind }) => [cell, `${kind} column seen`]),
  ...events.map(({ cell, type }) => [cell, EVENTS[type]]),
  [jam, "centre of the jam"],
];

/** `goals` are where a replay's step sends the units. */
export function blueSituation(observation, goals, info, { episode, position, isReplay }, limits) {
  const { map, operation, turn, jam } = observation;
  const all = [episode.initial_observation, ...episode.steps.map((step) => step.observation)];
  const during = (number, some = all) => some.filter((each) => each.operation === number);
  const revealOf = (number) => episode.steps.find((step) => step.info.reveal?.operation === number)?.info.reveal;
  const soFar = all.slice(0, position + 1);
  const earlier = during(operation, soFar).slice(0, -1).reverse();
  const truth = revealOf(operation);
  const debriefed = truth ?? (observation.debrief && revealOf(operation - 1));
  const truthOf = ({ source, cell }) => truth?.reports.find((each) => each.turn === earlier.length && each.source === source && each.cell === cell)?.truth;
  const reports = observation.reports.map((report) => ({ ...report, truth: truthOf(report) }));
  const echoes = earlier.slice(0, ECHO_TURNS).flatMap((each, index) => each.reports.map((report) => ({ ...report, age: index + 1 })));
  const hidden = hiddenIn.get(episode) ?? hiddenIn.set(episode, new Set()).get(episode);
  const [reportLayer, routeLayer, columnLayer] = [svg("g"), svg("g", { class: isReplay && observation.steps_remaining > 0 && "ahead" }), svg("g", { class: "ghosts" })];

  function drawLayers() {
    const heeded = ({ source }) => !hidden.has(source);
    const showsTruth = truth && !hidden.has("True routes");
    const layers = [
      [reportLayer, !hidden.has("Earlier reports") && marks.echoes(echoes.filter(heeded)), marks.reports(reports.filter(heeded))],
      [routeLayer, showsTruth && trueRoutes(map, truth, limits)],
      [columnLayer, showsTruth && marks.sightings(columnsAfter(earlier.length, truth))],
    ];
    for (const [layer, ...drawn] of layers) layer.replaceChildren(svg("g", {}, drawn));
  }

  function toggle(name) {
    function change({ target }) {
      hidden[target.checked ? "delete" : "add"](name);
      drawLayers();
    }
    return html("label", { class: "check" }, html("input", { type: "checkbox", checked: !hidden.has(name), change }), name);
  }

  const debriefs = soFar.map(({ debrief }) => debrief).filter(Boolean);
  const sources = new Set(all.flatMap((each) => each.reports.map(({ source }) => source)));
  const sourceCard = (source) => html("li", {},
    html("div", { class: "row spread" }, toggle(source), record(source, debriefs, observation.steps_remaining ? null : info)),
    reports.filter((report) => report.source === source).map(({ cell, target, text, truth: verdict }) =>
      html("span", { class: `said ${verdict ?? ""}`, title: text }, cell, target && ` › ${target}`, verdict && html("small", {}, ` ${verdict}`))));

  drawLayers();
  return [
    html("div", { class: "row spread" },
      html("span", { class: "row" }, html("span", { class: "turn" }, `Turn ${turn} of ${limits.turns}`), operation > 1 && badge(`operation ${operation}`, "info"), jam && badge(`jam at ${jam}`, "jam")),
      html("span", { class: "row" }, toggle("Earlier reports"), truth && toggle("True routes"))),
    drawBoard(map, {
      forecast: observation.forecast,
      targets: truth?.targets,
      notes: notesOn(observation),
      below: [
        observation.drones.map(({ cell, watched }) => watched && marks.area(map, cell, limits.area_radius, "view")),
        jam && marks.area(map, jam, limits.area_radius, "jammed"),
        routeLayer,
        isReplay && marks.unitsOf(observation).map((unit) => {
          const goal = goals[`${unit.kind}s`][unit.index];
          return goal && terrainAt(map, goal) && marks.order(unit, goal);
        }),
      ],
      above: [columnLayer, marks.units(observation, earlier[0]), marks.sightings(observation.sightings), reportLayer, marks.events(observation.events)],
    }),
    beside(
      !isReplay && blueLesson(position),
      key(truth ? [...BLUE_KEY, PHANTOM] : BLUE_KEY),
      position > 0 && feedback(observation.feedback),
      sources.size > 0 && html("ul", { class: "sources", "aria-label": "Sources. Untick one to take its reports off the map" }, [...sources].sort().map(sourceCard))),
    isReplay && observation.memory !== "" && memoryText("Its memory", observation.memory),
    debriefed && beliefAndTruth(debriefed, during(debriefed.operation), limits),
  ];
}
