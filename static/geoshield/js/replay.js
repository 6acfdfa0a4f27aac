// A stored episode, step by step: what the agent saw, what it did, and what that earned.
//
// The page holds one episode as JSON in #trajectory, or several of one case in #sides. With neither, it is the frame
// of one such side. A page that has no site behind it also holds, in #environment, what the API would have said.
import { persistently } from "./dashboard/alert.js";
import { listEnvironments, withRules } from "./dashboard/catalogue.js";
import { byId, fill, html } from "./dashboard/dom.js";
import { panel } from "./dashboard/panels.js";
import { brief, logStep, show, stepReport } from "./dashboard/station.js";
import { asSide, sideBySide } from "./replay/sides.js";
import { clockText, transport } from "./replay/transport.js";

const embedded = (id) => JSON.parse(byId(id)?.textContent ?? "null");

/** What a model wrote on a step, where a benchmark's log has kept that. */
const modelText = ({ reasoning, reply }) =>
  [["The model's reasoning", reasoning], ["The model's reply", reply]].map(([title, text]) =>
    typeof text === "string" && html("details", {}, html("summary", {}, title), html("pre", {}, text || "(empty)")));

/** Set the station up for an episode, and return the function that draws it after a number of steps. */
async function open(episode, known, controls) {
  const environment = known ?? (await listEnvironments()).find(({ name }) => name === episode.env);
  const task = environment.tasks.find(({ task_id }) => task_id === episode.task_id);
  await withRules(environment, task);
  const view = brief(environment, task);
  const decision = html("div", { id: "decision", class: "stack tight", "aria-live": "polite" });
  fill(byId("orders-column"), panel("What it did", null, controls, decision));
  return (position) => {
    const step = episode.steps[position];
    const ending = episode.completed ? "The episode ended here." : "The episode was not played beyond this point.";
    show(view, task, episode, position, step);
    fill(decision, step ? [stepReport(view, step), modelText(step)] : html("p", { class: "muted" }, ending));
    fill(byId("log"));
    for (const taken of episode.steps.slice(0, position + 1)) logStep(view, taken);
    fill(byId("clock"), clockText(position, episode.steps.length));
  };
}

const [episode, sides, environment] = ["trajectory", "sides", "environment"].map(embedded);
if (episode) {
  const controls = transport(episode.steps.length);
  persistently(async () => controls.start(await open(episode, environment, controls.element)));
} else if (sides) {
  sideBySide(sides, environment);
} else {
  asSide(open);
}
