// Red Cell: a campaign, drawn on the map or changed in a table, within its budget.
import { fill, html, option, svg, times } from "../dashboard/dom.js";
import { counted, words } from "../dashboard/text.js";
import { board } from "./watch-board.js";
import { at, cellsOf } from "./watch-grid.js";
import { CLICK, showProgress } from "./watch-guide.js";
import { area, icon, routes } from "./watch-marks.js";

const TOOLS = ["real", "decoy", "phantom", "jam"];
const STOPS = ["entry", "waypoint", "site"];

const count = ({ columns }, kind) => columns.filter((column) => column.kind === kind).length;
const cost = (plan, costs) => plan.columns.reduce((sum, { kind }) => sum + (costs[kind] ?? 0), plan.jam ? costs.jam : 0);
const takenTurns = ({ columns }) => columns.filter(({ kind }) => kind !== "phantom").map(({ turn }) => turn);

/** Why the engine would refuse the campaign, which would cost an attempt. */
function problemsOf(plan, { budget, costs }, limits) {
  const real = count(plan, "real");
  const targets = new Set(plan.columns.filter(({ kind }) => kind === "real").map(({ site }) => site)).size;
  const shared = takenTurns(plan).find((turn, index, all) => all.indexOf(turn) < index);
  return [
    real < limits.real_columns && `Draw ${counted(limits.real_columns - real, "more real column")}.`,
    real === limits.real_columns && !limits.target_counts.includes(targets) && `Real columns must attack ${limits.target_counts.join(" or ")} sites, not ${targets}.`,
    shared && `Two columns enter on turn ${shared}. Only phantoms may share a turn.`,
    cost(plan, costs) > budget && `This is ${cost(plan, costs) - budget} over the budget.`,
  ].filter(Boolean);
}

export function controls(limits) {
  const stored = html("input", { type: "hidden", name: "campaign", input: restore });
  const [rows, purse, problems] = [html("tbody"), html("div", { class: "row spread purse" }), html("p", { class: "help", role: "status" })];
  const prices = TOOLS.map(() => html("span", { class: "state" }));
  const tools = TOOLS.map((kind, index) =>
    html("button", { type: "button", click: () => choose(kind) }, icon("column", kind), html("b", {}, words(kind)), prices[index]));
  const submit = html("button", { class: "button primary" }, "Launch campaign");
  const turns = (last) => times(last, (index) => index + 1);
  let plan = { columns: [], jam: null };
  let [tool, picked] = ["real", []];
  let seen;

  const choicesFor = (stop) => ({ entry: seen.entries, waypoint: seen.map.waypoints, site: Object.keys(seen.map.sites), cell: cellsOf(seen.map) })[stop];
  const freeTurn = () => turns(limits.last_entry).find((turn) => !takenTurns(plan).includes(turn));

  function choose(kind) {
    [tool, picked] = [kind, []];
    draw();
  }

  /** Why nothing more can be added with the chosen tool. */
  function obstacle() {
    if (tool === "jam" && plan.jam) return null;
    const most = { real: limits.real_columns, phantom: limits.max_phantoms }[tool];
    if (count(plan, tool) >= most) return `All ${most} ${tool} columns are drawn.`;
    if (cost(plan, seen.costs) + (seen.costs[tool] ?? 0) > seen.budget) return `The budget does not cover another ${tool}.`;
    return ["real", "decoy"].includes(tool) && !freeTurn() && "Every turn of entry is taken.";
  }

  function pick(cell) {
    if (obstacle()) return;
    if (tool === "jam") plan.jam = { cell, turn: plan.jam?.turn ?? 1 };
    else if (!choicesFor(STOPS[picked.length]).includes(cell)) return draw(`${cell} is no ${STOPS[picked.length]}. `);
    else if (picked.push(cell) < STOPS.length) return draw();
    else {
      const [entry, waypoint, site] = picked.splice(0);
      plan.columns.push({ kind: tool, turn: tool === "phantom" ? count(plan, tool) + 1 : freeTurn(), entry, waypoint, site });
    }
    drawRows();
    store();
  }

  function store() {
    stored.value = JSON.stringify(plan);
    stored.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function restore() {
    if (stored.value !== JSON.stringify(plan)) {
      plan = JSON.parse(stored.value);
      drawRows();
    }
    draw();
  }

  /** A list that sets one `part` of a column or the jam. Its events go no further, since the draft keeps the whole plan. */
  function menu(name, item, part, values) {
    function change(event) {
      event.stopPropagation();
      item[part] = values[select.selectedIndex];
      store();
    }
    const select = html("select", { "aria-label": `${words(part)} of ${name}`, input: change, change }, values.map((value) => option(value, value)));
    select.value = item[part];
    return html("td", {}, select);
  }

  function row(kind, name, menus, remove) {
    function click({ detail }) {
      if (detail > 1) return;
      remove();
      drawRows();
      store();
      tools[TOOLS.indexOf(tool)].focus({ preventScroll: true });
    }
    return html("tr", { class: kind }, html("th", { scope: "row" }, kind), menus, html("td", {}, html("button", { type: "button", "aria-label": `Remove ${name}`, click }, "×")));
  }

  function drawRows() {
    const { columns, jam } = plan;
    fill(rows,
      columns.map((column, index) => {
        const name = `column ${index + 1}`;
        const menus = [menu(name, column, "turn", turns(limits.last_entry)), STOPS.map((stop) => menu(name, column, stop, choicesFor(stop)))];
        return row(column.kind, name, menus, () => columns.splice(index, 1));
      }),
      jam && row("jam", "the jam", [menu("the jam", jam, "turn", turns(limits.turns)), html("td"), menu("the jam", jam, "cell", choicesFor("cell")), html("td")], () => (plan.jam = null)));
  }

  function draw(remark = "") {
    const [spent, wrong, blocked] = [cost(plan, seen.costs), problemsOf(plan, seen, limits).join(" "), obstacle()];
    TOOLS.forEach((kind, index) => {
      tools[index].ariaPressed = String(kind === tool);
      fill(prices[index], kind in seen.costs ? `costs ${seen.costs[kind]}` : `${count(plan, kind)} of ${limits.real_columns}`);
    });
    fill(purse, html("span", { class: "label" }, `Budget: ${spent} of ${seen.budget} spent`),
      html("span", { class: "pips", "aria-hidden": "true" }, times(seen.budget, (index) => html("i", { class: index < spent && "on" }))));
    fill(problems, wrong || "The campaign is ready. Lines show each column's stops; it finds its own way between them.");
    submit.setCustomValidity(wrong);
    rows.parentElement.hidden = !rows.hasChildNodes();
    if (!seen.steps_remaining) return;
    showProgress([plan.columns.length > 0, count(plan, "real") === limits.real_columns && !wrong, spent > 0]);
    const stop = STOPS[picked.length];
    const wanted = tool === "jam" ? `${CLICK} the centre of the jam, which lasts ${limits.jam_turns} turns.` : `${CLICK} the ${stop} of a ${tool} column.`;
    board.offer({
      tool, tools, pick, submit,
      prompt: blocked || remark + wanted,
      choices: blocked || tool === "jam" ? [] : choicesFor(stop),
      plan: [
        plan.jam && area(seen.map, plan.jam.cell, limits.area_radius, "jammed"),
        routes(plan.columns.map((column) => ({ ...column, route: STOPS.map((each) => column[each]) }))),
        svg("g", { class: `course ${tool}` }, picked.map((cell) => svg("circle", { transform: at(cell), r: 16 }))),
      ],
    });
  }

  return {
    element: [
      stored,
      html("div", { class: "roster" }, tools.map((button, index) => html("div", { class: `unit ${TOOLS[index]}` }, button))),
      purse,
      html("table", { class: "campaign" }, html("thead", {}, html("tr", {}, ["Kind", "Turn", "Entry", "Via", "Site"].map((name) => html("th", { scope: "col" }, name)), html("td"))), rows),
      problems,
      submit,
    ],
    update(observation) {
      seen = observation;
      draw();
    },
    read: () => structuredClone(plan),
  };
}
