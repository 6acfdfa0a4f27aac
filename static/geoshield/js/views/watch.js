// Watch: hidden columns on a map. The view takes every size from the observation, and from `limits` in the rules.
import { html } from "../dashboard/dom.js";
import { shares } from "../dashboard/shares.js";
import { facts } from "../dashboard/text.js";
import { fetchModule } from "./index.js";
import { blueRules, redRules } from "./watch-guide.js";
import { blueSituation, memoryText, redSituation } from "./watch-situation.js";

const RED_CELL = 4;

export const stylesheet = new URL("../../watch.css", import.meta.url);

/** An object with its keys as the engine reads them. */
const fieldsOf = (object) => Object.fromEntries(Object.entries(object ?? {}).map(([name, value]) => [name.trim().toLowerCase(), value]));

const cellOf = (text) => text?.trim().toUpperCase().match(/^[A-Z]\d+$/)?.[0];

function goalsOf(sent) {
  const { drones, patrols } = fieldsOf(sent);
  return { drones: (drones ?? []).map(cellOf), patrols: (patrols ?? []).map(cellOf) };
}

/** An action's parts in words, for blue or red. Each side's engine ignores the other's fields, so they may hold anything. */
function partsOf(sent, isRed) {
  const { forecast, memory, columns, jam } = fieldsOf(sent);
  if (isRed) {
    const { cell, turn } = fieldsOf(jam);
    const kinds = columns.map((column) => fieldsOf(column).kind.trim().toLowerCase());
    return { columns: [...new Set(kinds)].map((kind) => `${kinds.filter((each) => each === kind).length} ${kind}`).join(", "), jam: cell ? `${cellOf(cell)} from turn ${turn}` : null };
  }
  const listed = (goals) => (goals.some(Boolean) ? goals.map((goal) => goal ?? "hold").join(", ") : "hold");
  const { drones, patrols } = goalsOf(sent);
  const chances = Object.entries(forecast ?? {}).filter(([, chance]) => chance !== null);
  return { drones: listed(drones), patrols: listed(patrols), forecast: chances.map(([site, chance]) => `${cellOf(site)} ${chance}`).join(", "), memory };
}

export async function viewOf(task, { limits }) {
  const isRed = task.task_id === RED_CELL;
  const { controls } = await fetchModule(isRed ? "./watch-campaign.js" : "./watch-orders.js");
  return {
    situation: (observation, sent, info, history) =>
      isRed ? redSituation(observation, info, history, limits) : blueSituation(observation, goalsOf(sent), info, history, limits),
    controls: () => controls(limits, goalsOf),
    howToPlay: () => (isRed ? redRules(limits) : blueRules(task.task_id, limits)),
    action(sent) {
      const { memory, ...parts } = partsOf(sent, isRed);
      return [facts(parts), typeof memory === "string" && memoryText("Wrote to memory", memory)];
    },
    summary(sent) {
      const { forecast, memory, ...parts } = partsOf(sent, isRed);
      return Object.entries(parts).filter(([, text]) => text).map((part) => part.join(" ")).join("; ");
    },
    breakdown({ breakdown: { defence, campaign, ...rest } }) {
      return [shares(isRed ? { campaign } : { value_saved: defence }), html("div", { class: "ledger" }, facts(rest))];
    },
  };
}
