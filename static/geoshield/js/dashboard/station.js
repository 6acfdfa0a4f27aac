// The panels that the dashboard and replays share. Both hold an episode as the API's trajectory.
import { useStylesheet } from "../views/index.js";
import { badge, byId, fill, html, times } from "./dom.js";
import { SUCCESS_SCORE, createGauge } from "./gauge.js";
import { layOut } from "./panels.js";
import { rewardChart } from "./rewards.js";
import { described, facts, json, marked, signed, words } from "./text.js";

const MAX_PIPS = 100;
const gauge = createGauge();
layOut(byId("station"));
byId("gauge").append(gauge.element);

export const observationAt = (episode, position) =>
  position ? episode.steps[position - 1].observation : episode.initial_observation;

export function log(tag, text, tone = "") {
  const lines = byId("log");
  lines.append(html("p", {}, html("span", { class: tone }, tag), html("span", {}, text)));
  lines.scrollTop = lines.scrollHeight;
}

/** One step in the log. An action that was refused may be any JSON, so no view reads it. */
export function logStep(view, { step, action, reward, done, info }) {
  log(`>${String(step).padStart(2, "0")}`, info.error ? JSON.stringify(action).slice(0, 200) : view.summary(action), "info");
  if (info.error) log("ERR", info.error, "bad");
  log("RWD", signed(reward), reward < 0 ? "bad" : "good");
  if (done) log("END", `score ${info.score.toFixed(3)}`, info.score < SUCCESS_SCORE ? "bad" : "good");
}

function doctrine(rules, task) {
  // A plug-in's rules have keys of its own choice, beside those that `/info` adds.
  const { name, id, title, description, tasks, benchmark, ...all } = rules;
  const sections = Object.entries(rules.doctrine?.constructor === Object ? rules.doctrine : all);
  const own = sections.filter(([heading]) => heading === `task_${task.task_id}`);
  const shared = sections.filter(([heading]) => !/^task_\d+$/.test(heading));
  return [...own, ...shared].map(([heading, section]) => html("section", { class: "prose" }, html("h3", {}, words(heading)), prose(section)));
}

function prose(section) {
  const sentences = [section].flat();
  if (!sentences.every((sentence) => typeof sentence === "string")) return described(section);
  return html("ul", {}, sentences.map((sentence) => html("li", {}, marked(sentence, /`([^`]+)`/, "code"))));
}

/** Set the station up for a task of `environment`, and return its view. */
export function brief(environment, task) {
  byId("station").dataset.env = environment.name;
  byId("station").hidden = false;
  fill(byId("task-name"), task.name);
  fill(byId("task-about"), task.description);
  fill(byId("task-tags"), badge(`${environment.name}/${task.task_id}`), badge(task.difficulty, task.difficulty));
  // On a phone the open rules would stand between the situation and the orders. A view with its own teaches in place.
  byId("doctrine").parentElement.open = matchMedia("(min-width: 78rem)").matches && !task.view.howToPlay;
  const exact = doctrine(environment.rules, task);
  fill(byId("doctrine"), task.view.howToPlay
    ? [task.view.howToPlay(), html("details", {}, html("summary", {}, "The exact rules, as agents are given them"), html("div", { class: "stack" }, exact))]
    : [html("p", { class: "help" }, "These rules decide your score. Agents are given the same text", environment.rules.doctrine ? ", as the doctrine." : "."), exact]);
  fill(byId("log"));
  useStylesheet(environment.name);
  return task.view;
}

/** What was sent on a step and what it earned. */
export function stepReport(view, step) {
  const { action, reward, info } = step;
  return [
    info.error
      ? [html("p", { class: "notice error" }, `Not understood: ${info.error}`), json(action)]
      : view.action(action),
    html("p", { class: "row spread reward" },
      html("span", { class: "label" }, "Reward"),
      html("strong", { class: reward < 0 ? "bad" : "good" }, signed(reward))),
    view.effects?.(step),
  ];
}

/** Why a finished episode scored as it did. */
function debrief(view, { info }) {
  return [
    html("p", {}, info.feedback),
    view.breakdown?.(info) ?? facts(info.breakdown ?? {}),
  ];
}

/** Show the episode as it stood after `position` steps, with `step` as the one in question. */
export function show(view, task, episode, position, step) {
  const rewards = episode.steps.map(({ reward }) => reward);
  const sent = step && !step.info.error ? step.action : null;
  const latest = step ?? episode.steps[position - 1];
  const history = { episode, position, isReplay: !byId("orders") };
  fill(byId("situation"), view.situation(observationAt(episode, position), sent, latest?.done ? latest.info : null, history));
  fill(byId("clock"), `Step ${position} of ${task.max_steps}`);
  fill(byId("pips"), times(task.max_steps <= MAX_PIPS ? task.max_steps : 0, (index) => html("i", { class: index < (step?.step ?? position) && "on" })));
  fill(byId("rewards"), rewardChart(rewards, task.max_steps, step && step.step - 1));
  fill(byId("reward-sum"), `Sum ${signed(rewards.reduce((sum, reward) => sum + reward, 0))}`);
  fill(byId("debrief"), episode.completed && debrief(view, episode.steps.at(-1)));
  gauge.show(episode.score);
}
