// Blue's orders: a destination for each unit, a forecast for each site, and the memory.
import { field, fill, html, times } from "../dashboard/dom.js";
import { counted, words } from "../dashboard/text.js";
import { board } from "./watch-board.js";
import { cellsOf, patrolReach, within } from "./watch-grid.js";
import { CLICK, showProgress } from "./watch-guide.js";
import { icon, order, percent, unitsOf } from "./watch-marks.js";

/** `goalsOf` reads the destinations in an action. */
export function controls(limits, goalsOf) {
  const [roster, odds] = [html("div", { class: "roster" }), html("div", { class: "odds" })];
  const memory = html("textarea", { id: "memory", rows: 2, placeholder: "Your notes, such as whom to trust", input: draw });
  const memoryField = field("Memory", memory, " ");
  const submit = html("button", { class: "button primary" }, "End turn");
  let seen, cards, sliders, active;

  const goalOf = ({ goal }) => goal.value.trim().toUpperCase() || null;
  const isOnMap = (card) => cellsOf(seen.map).includes(goalOf(card));
  const forecast = () => Object.fromEntries(sliders.map(({ site, slider }) => [site, slider.valueAsNumber / 100]));

  function select(index) {
    active = index;
    draw();
  }

  function makeCard({ kind, index, name }, place) {
    const status = html("span", { class: "state" });
    const tool = html("button", { type: "button", click: () => select(place) }, icon(kind, kind, index + 1), html("b", {}, words(name)), status);
    const goal = html("input", { "aria-label": `Destination of ${name}`, placeholder: "hold", autocomplete: "off", input: draw, focus: () => select(place) });
    return { tool, status, goal, element: html("div", { class: `unit ${kind}` }, tool, goal) };
  }

  function makeSlider([site, value]) {
    const slider = html("input", { type: "range", "aria-label": `Forecast for ${site}`, input: draw });
    const shown = html("span", { class: "mono" });
    return { site, slider, shown, element: [html("span", {}, html("b", {}, site), html("small", {}, ` worth ${value}`)), slider, shown] };
  }

  function stateOf({ kind, cell, fuel, busy }) {
    if (kind === "patrol") return `${cell} ${busy ? `busy ${busy}` : "ready"}`;
    const tank = times(limits.drone_fuel, (index) => html("i", { class: index < fuel && "on" }));
    return [`${cell} `, html("span", { class: "pips", role: "img", "aria-label": `fuel ${fuel}` }, tank)];
  }

  /** The cells that a unit can reach this turn, and what to say of it. */
  function optionsOf({ kind, name, cell, fuel, busy }) {
    if (busy) return [[], `${words(name)} is busy. ${CLICK} where it goes afterwards.`];
    if (fuel === 0) return [[seen.map.base], `${words(name)} must refuel. ${CLICK} where it goes afterwards.`];
    return [kind === "drone" ? within(seen.map, cell, limits.drone_speed) : patrolReach(seen.map, cell, limits), `${CLICK} a cell on the map to send ${name} there.`];
  }

  function pick(cell) {
    const { goal } = cards[active];
    goal.value = cell;
    active = (active + 1) % cards.length;
    goal.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function draw() {
    const units = unitsOf(seen);
    const length = [...memory.value].length;
    cards.forEach((card, index) => {
      card.tool.ariaPressed = String(index === active);
      card.goal.setCustomValidity(!goalOf(card) || isOnMap(card) ? "" : `Name a cell from A1 to ${cellsOf(seen.map).at(-1)}, or leave this empty to hold.`);
    });
    for (const { slider, shown } of sliders) fill(shown, (slider.ariaValueText = percent(slider.value / 100)));
    fill(memoryField.lastChild, `${length} of ${limits.memory_chars} characters, kept until you change it.`);
    memory.setCustomValidity(length > limits.memory_chars ? `Shorten this by ${counted(length - limits.memory_chars, "character")}.` : "");
    if (!seen.steps_remaining) return;
    const [choices, wanted] = optionsOf(units[active]);
    const plan = cards.map((card, index) => isOnMap(card) && order(units[index], goalOf(card)));
    board.showForecast(forecast());
    const prompt = active === 0 && cards.every(isOnMap) ? "All units have orders. Press End turn." : wanted;
    board.offer({ tool: units[active].kind, tools: cards.map(({ tool }) => tool), plan, choices, prompt, pick, submit });
    showProgress(["drone", "patrol"].map((kind) => cards.every((card, index) => units[index].kind !== kind || isOnMap(card))));
  }

  return {
    element: [
      roster,
      html("p", { class: "help" }, "A destination stands until the unit arrives."),
      html("fieldset", { class: "field" }, html("legend", {}, "Forecast ", html("small", {}, "is the site a target?")), odds),
      memoryField,
      submit,
    ],
    update(observation, sent) {
      const units = unitsOf(observation);
      const ordered = goalsOf(observation.turn > 1 ? sent : null);
      if (!seen) {
        fill(roster, (cards = units.map(makeCard)).map(({ element }) => element));
        fill(odds, (sliders = Object.entries(observation.map.sites).map(makeSlider)).map(({ element }) => element));
      }
      seen = observation;
      cards.forEach((card, index) => {
        const unit = units[index];
        fill(card.status, stateOf(unit));
        // A destination lapses on arrival, and once an agent or another tab has given the unit other orders.
        if (goalOf(card) === unit.cell || goalOf(card) !== ordered[`${unit.kind}s`][unit.index]) card.goal.value = "";
      });
      for (const { site, slider } of sliders) slider.value = Math.round(seen.forecast[site] * 100);
      memory.value = seen.memory;
      select(0);
    },
    read() {
      const goals = cards.map(goalOf);
      // A slider has whole percents, so one that was not moved must not round an agent's forecast.
      const moved = Object.entries(forecast()).filter(([site, chance]) => percent(chance) !== percent(seen.forecast[site]));
      return {
        drones: goals.slice(0, seen.drones.length),
        patrols: goals.slice(seen.drones.length),
        ...(moved.length && { forecast: Object.fromEntries(moved) }),
        ...(memory.value !== seen.memory && { memory: memory.value }),
      };
    },
  };
}
