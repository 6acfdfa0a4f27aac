// The view of an environment that has none of its own: its observation as facts, and a form from its schema.
// A view may also export `effects(step)`, to say more of what a step brought, and `breakdown(info)` for the last.
// If its `wantsExplanation(lastStep)` is true, the dashboard adds what the episode's `explanation()` says.
// Its `howToPlay()` returns rules written for a person, which then stand before those that agents are given.
// A built-in view may export the address of a `stylesheet`, and an async `viewOf(task, rules)` to make its functions for a task.
import { html } from "../dashboard/dom.js";
import { described } from "../dashboard/text.js";
import { jsonInput, schemaForm } from "./schema-form.js";

/**
 * What the agent sees. A second argument is the action taken, where there is one and it was understood.
 * A third is the last step's `info`, once that step is shown. A fourth, for built-in views only, is
 * `{ episode, position, isReplay }`.
 */
export const situation = (observation) => described(observation);

/** An action that was understood, in full. It may be in any spelling that the engine takes. */
export const action = described;

/** The same on one line. */
export const summary = (sent) => JSON.stringify(sent);

/**
 * The inputs of one episode; the arguments are its task, and its environment's rules and action schema.
 * `update` gets each observation, and the action that led to it if that was understood. It may get one twice.
 * `read` gets the button that was pressed and returns the action.
 * What the inputs hold is kept as a draft. Other state is kept if it lives in a hidden input:
 * see docs/environments/plugins.md.
 */
export function controls(task, rules, schema) {
  const form = schemaForm(schema);
  const json = jsonInput("Action, as JSON", null, true, schema.examples?.[0] ?? {});
  const panes = [form.element, [json.element, html("button", { class: "button primary" }, "Send")]]
    .map((children) => html("fieldset", { class: "form" }, children));
  const asJson = html("input", { type: "checkbox", change: showPane });
  // A hidden input that is required would keep the form from being sent, unless it is disabled too.
  function showPane() {
    panes.forEach((pane, index) => (pane.hidden = pane.disabled = asJson.checked === !index));
  }
  showPane();
  return {
    element: [panes, html("label", { class: "check" }, asJson, "Type the action as JSON")],
    update() {},
    read: (button) => (asJson.checked ? json : form).read(button),
  };
}
