// The station's empty panels. They are built here, and not by a template, since the team's kit shows them with no site.
import { fill, html } from "./dom.js";

export const panel = (title, beside, ...children) =>
  html("section", { class: "panel" }, html("header", {}, html("h2", {}, title), beside), children);

/** Fill `station` with the panels, and put what the page gave it under a `data-slot` among them. */
export function layOut(station) {
  const slot = (name) => [...station.querySelectorAll(`[data-slot="${name}"] > *`)];
  const region = (id, label, kind) => html("div", { id, class: kind, tabindex: 0, role: "region", "aria-label": label });
  fill(station,
    html("div", { class: "mission" },
      html("div", {},
        html("div", { class: "row" }, html("h2", { id: "task-name", tabindex: -1 }), html("span", { id: "task-tags", class: "row" })),
        html("p", { id: "task-about", class: "muted" })),
      html("div", {}, html("span", { id: "clock", class: "label" }), html("span", { id: "pips", class: "pips", "aria-hidden": "true" }))),
    html("div", { class: "desk" },
      html("div", { class: "stack" },
        panel(station.dataset.situationTitle ?? "What the agent saw", null, html("div", { id: "situation", class: "stack" })),
        html("details", { class: "panel" }, html("summary", {}, "Rules"), region("doctrine", "Rules", "stack"))),
      html("div", { id: "orders-column", class: "stack" }, slot("orders")),
      html("div", { class: "stack" },
        panel("Score", null, html("div", { id: "gauge" }), html("div", { id: "debrief", class: "stack" })),
        panel("Rewards", html("span", { id: "reward-sum", class: "label" }), html("div", { id: "rewards" })),
        panel("Log", null, region("log", "Log")),
        slot("under-log"))));
}
