// Triage, version 2: the same case as numbered sentences, which a person cites by clicking them.
import { badge, html } from "../dashboard/dom.js";
import { shares } from "../dashboard/shares.js";
import { facts } from "../dashboard/text.js";
import { triageControls } from "./triage-controls.js";
import { action, caseLayout, passage, withFigures } from "./triage.js";

export { action, summary } from "./triage.js";

const COSTS = ["needless_intel_cost", "guess_cost"];

/** The text and tone of the badge that says how a sentence counted, or nothing if it has none. */
function verdict(id, { needed, cited, stray }) {
  if (needed.some((each) => each.id === id)) return cited.includes(id) ? ["Needed, cited", "good"] : ["Needed, missed", "warn"];
  if (stray.includes(id)) return ["Cited needlessly", "bad"];
  return cited.includes(id) ? ["Cited, optional", "info"] : null;
}

function sentenceRow({ id, text }, evidence) {
  const [note, tone] = (evidence && verdict(id, evidence)) ?? [];
  return html("label", { class: `sentence ${tone ?? ""}`, "data-sentence": id },
    html("span", { class: "mono muted" }, id),
    html("span", {}, withFigures(text), note && [" ", badge(note, tone)]));
}

/** `ending` is the last step's info, once the episode has reached it. */
export function situation(observation, sent, ending) {
  const sentencesOf = (source) =>
    html("div", { class: "sentences" },
      observation.sentences.filter((each) => each.source === source).map((each) => sentenceRow(each, ending?.evidence)));
  const intelOf = (key) => sentencesOf(observation.sectors ? `intel_${key}` : "intel");
  return caseLayout(observation, sent, sentencesOf, intelOf);
}

export const effects = ({ done, info }) => !done && !info.error && html("p", {}, "The intel is under the report, and can be cited.");

export function breakdown({ breakdown: parts, answer, evidence }) {
  const entries = Object.entries(parts);
  const needed = evidence.needed.map(({ id, text }) => html("p", {}, html("span", { class: "mono muted" }, id), " ", text));
  return [
    shares(Object.fromEntries(entries.filter(([name]) => !COSTS.includes(name)))),
    facts(Object.fromEntries(entries.filter(([name, cost]) => COSTS.includes(name) && cost))),
    passage("The right answer", "answer", action({ ...answer, reasoning: null, evidence: null })),
    needed.length > 0 && passage("Sentences needed", "answer", needed),
  ];
}

export function controls(task) {
  const cited = new Set();
  const listed = html("output", { id: "cited", class: "mono" });
  const inOrder = () => [...cited].sort((one, other) => one.slice(1) - other.slice(1));
  const showCited = () => (listed.textContent = inOrder().join(", ") || "Nothing cited yet");
  const evidence = html("div", { class: "field" },
    html("label", { for: "cited" }, "Evidence"),
    listed,
    html("p", { class: "help" }, "Click the sentences that decide the case. Click again to take one back."));
  const base = triageControls(task, {
    intelLegend: "Ask only if a missing record could change the answer",
    reasoningHelp: "Say in a sentence which check decides.",
    isSpent: (request, results) => Object.keys(results).some((key) => request.endsWith(key)),
    extra: evidence,
  });

  function checkbox(id) {
    return html("input", {
      type: "checkbox",
      form: "orders",
      checked: cited.has(id),
      change({ target }) {
        if (target.checked) cited.add(id);
        else cited.delete(id);
        showCited();
      },
    });
  }

  showCited();
  return {
    element: base.element,
    // The situation is drawn anew at each step, and replays share it, so its checkboxes are added here.
    update(observation) {
      base.update(observation);
      if (!observation.steps_remaining) return;
      for (const row of document.querySelectorAll("#situation [data-sentence]")) row.prepend(checkbox(row.dataset.sentence));
    },
    read: (button) => (button?.value ? base.read(button) : { ...base.read(button), evidence: inOrder() }),
  };
}
