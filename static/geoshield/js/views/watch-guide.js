// What teaches watch to a person: a lesson beside the map in the first turns, and the rules in plain words.
import { byId, html } from "../dashboard/dom.js";
import { icon } from "./watch-marks.js";

const [LONG_WATCH, DECEPTION] = [2, 3];

/** The visitor's word for picking a cell. */
export const CLICK = matchMedia("(hover: none)").matches ? "Tap" : "Click";

function showRules() {
  const rules = byId("doctrine");
  rules.parentElement.open = true;
  rules.focus({ preventScroll: true });
  rules.parentElement.scrollIntoView();
}

const lesson = (title, ...body) =>
  html("section", { class: "lesson" },
    html("div", { class: "row spread" }, html("h3", {}, title), html("button", { class: "button small", type: "button", click: showRules }, "How to play")),
    body);

const steps = (...all) => html("ol", { class: "steps" }, all.map(([title, text]) => html("li", {}, html("b", {}, title), " ", text)));

/** Tick the lesson's steps that are `done`, and mark the first that is not. */
export function showProgress(done) {
  document.querySelectorAll(".lesson .steps > li").forEach((step, index) => {
    step.classList.toggle("done", Boolean(done[index]));
    step.ariaCurrent = index === [...done, false].indexOf(false) ? "step" : null;
  });
}

/** The lesson for blue after `position` steps, if there is one. */
export function blueLesson(position) {
  if (position === 0) {
    return lesson("Your first turn",
      html("p", {}, "Hidden columns will come from the top edge to attack the sites, the numbered hexagons. Find them, and stop them."),
      steps(
        ["Send both drones.", `${CLICK} a cell near the top for each. Drones find columns.`],
        ["Send both patrols.", `${CLICK} a cell on the way to a site for each. Only patrols stop columns.`],
        ["Press End turn.", "The forecast can wait until you have heard some reports."]));
  }
  return position === 1 && lesson("Whom to believe",
    html("p", {}, icon("report"), " marks a source's report. Half of the sources lie, so check them with a drone. Then put a patrol in the column's way, and raise the forecast of its site."));
}

export const redLesson = ({ real_columns, target_counts }) =>
  lesson("Your campaign",
    html("p", {}, "You attack. Plan every column now, and hidden defenders will try to stop them."),
    steps(
      ["Draw a column.", `${CLICK} a lit cell in the top row, then a waypoint, then a site.`],
      [`Draw ${real_columns} real ones,`, `against ${target_counts.join(" or ")} sites.`],
      ["Spend the budget", "on decoys, phantoms or a jam. What is left is worth nothing."],
      ["Press Launch campaign.", ""]));

const section = (title, ...sentences) =>
  html("section", { class: "prose" }, html("h3", {}, title), html("ul", {}, sentences.filter(Boolean).map((sentence) => html("li", {}, sentence))));

const columnsMove = "A column goes from the top row through a waypoint to a site, one cell a turn or two along a road. It likes roads and forest, and never reacts to the defence.";

export const blueRules = (taskId, limits) => [
  section("Your goal",
    `In ${limits.turns} turns, ${limits.real_columns} real columns attack ${limits.target_counts.join(" or ")} of your sites. Each one that you do not stop costs the number on its site.`,
    columnsMove,
    "The value that you save makes 70% of your score, and your forecasts the other 30%. Doing nothing scores 0."),
  section("Your units",
    "A patrol stops a column that walks into its cell, except on a site, so get there first. It moves one cell a turn, not diagonally, or two along a road.",
    "After a stop, a patrol is busy for 2 turns. A decoy does no harm, but keeps it busy for 6.",
    `A drone flies ${limits.drone_speed} cells a turn and sees the cells around it, poorly in forest. It can usually tell a decoy from a real column. After ${limits.drone_fuel} turns it spends one at the base to refuel.`,
    "A unit keeps going until it reaches its destination. With none, it holds."),
  section("Reports and forecasts",
    "Half of the sources nearly always tell the truth, and half nearly always lie. The liars agree with each other, so only your own units can show who is who. Even a true report may be a cell off or a turn late.",
    "Each forecast is your belief that a site is one of the targets. It is scored every turn, and honest odds pay best.",
    "Memory is a notepad. It does not affect the score."),
  taskId === LONG_WATCH && section("In Long Watch",
    "You defend one map three times. The enemy keeps to favourite routes and sites, but may give up a route that you patrolled. After each operation you learn the routes, and who told the truth."),
  taskId === DECEPTION && section("In Deception",
    `The enemy plans to mislead you. One honest source has been turned, and reports phantom columns that do not exist. A jam may blind drones and sources in one area for ${limits.jam_turns} turns.`),
  section("Keys", "On the map, arrows move, Enter picks a cell and digits choose a unit. Ctrl+Enter ends the turn."),
];

export const redRules = (limits) => [
  section("Your goal",
    `Send ${limits.real_columns} real columns against ${limits.target_counts.join(" or ")} sites. You score the more, the less the defenders save and the worse they guess your targets.`,
    columnsMove,
    `Each enters on a turn of its own, up to turn ${limits.last_entry}. The defenders have two drones that find columns, and two patrols that stop them.`),
  section("What the budget buys",
    "A decoy is a harmless column. A patrol that stops it is busy for 6 turns, instead of 2.",
    "A phantom exists only in the reports of a source that the defenders have reason to trust.",
    `The jam blinds drones and sources in 3 by 3 cells for ${limits.jam_turns} turns. The defenders see where it is.`),
  section("Keys", "On the map, arrows move, Enter picks a cell and digits choose what to draw. Ctrl+Enter launches the campaign."),
];
