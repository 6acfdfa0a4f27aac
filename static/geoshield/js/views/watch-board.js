// Watch's map as a grid of cells that can be read and picked by mouse, touch or keyboard.
import { fill, html, svg, times } from "../dashboard/dom.js";
import { CELL, at, nameAt, position, terrainAt } from "./watch-grid.js";
import { sites } from "./watch-marks.js";
import { terrain } from "./watch-terrain.js";

const RULER = 20;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** The board on the page. Each step draws a new one, on which the controls then offer their choices. */
export let board;

const fade = (colour, opacity) => [svg("stop", { "stop-color": colour, "stop-opacity": opacity }), svg("stop", { offset: 1, "stop-color": colour, "stop-opacity": 0 })];

const paints = () => svg("defs", {},
  svg("radialGradient", { id: "glow" }, fade("#ffc247", 0.3)),
  svg("linearGradient", { id: "frontier", x2: 0, y2: 1 }, fade("#ff7b6b", 0.2)),
  svg("pattern", { id: "static", width: 9, height: 9, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" }, svg("rect", { width: 3, height: 9 })));

/** `below` and `above` are drawn on either side of the sites. `notes` are [cell, words] for what stands on a cell. */
export function drawBoard(map, { below, above, forecast, targets, notes }) {
  const [width, height] = [map.rows[0].length, map.rows.length];
  const hadFocus = board?.element.contains(document.activeElement);
  const [siteLayer, planLayer] = [svg("g"), svg("g")];
  const [prompt, readout] = [html("p", { class: "prompt", role: "status" }), html("p", { class: "readout", "aria-hidden": "true" })];
  const cells = new Map();
  let cursor = board && terrainAt(map, board.cursor()) ? board.cursor() : map.base;
  let offered, clicked;

  function describe(cell) {
    const here = [terrainAt(map, cell), cell === map.base && "base", map.waypoints.includes(cell) && "waypoint", cell in map.sites && `site worth ${map.sites[cell]}`];
    return `${cell}: ${[...here, ...notes.map(([where, words]) => where === cell && words)].filter(Boolean).join(", ")}`;
  }

  function moveCursor(cell) {
    cells.get(cursor).tabIndex = -1;
    cells.get((cursor = cell)).tabIndex = 0;
    fill(readout, describe(cell));
  }

  function press(event) {
    const { key, ctrlKey, metaKey, altKey } = event;
    if (key === "Enter" && (ctrlKey || metaKey)) offered?.submit.click();
    else if (ctrlKey || metaKey || altKey) return;
    else if (key in ARROWS) cells.get(nameAt(...position(cursor).map((value, axis) => value + ARROWS[key][axis])))?.focus();
    else if (["Enter", " "].includes(key)) event.repeat || offered?.pick(cursor);
    else if (offered?.tools[key - 1]) offered.tools[key - 1].click();
    else return;
    event.preventDefault();
  }

  const grid = svg("g", { role: "grid", "aria-label": "Map" }, times(height, (y) => svg("g", { role: "row" }, times(width, (x) => {
    const cell = nameAt(x, y);
    const square = svg("rect", {
      role: "gridcell", "data-cell": cell, "aria-label": describe(cell), tabindex: -1,
      transform: at(cell), x: 2 - CELL / 2, y: 2 - CELL / 2, width: CELL - 4, height: CELL - 4, rx: 4,
      // A double click would pick the cell for the next unit too. Quick taps on two near cells also count as one.
      click({ detail }) {
        if (detail < 2 || cell !== clicked) offered?.pick((clicked = cell));
      },
      focus: () => moveCursor(cell),
      pointerenter: () => fill(readout, describe(cell)),
    });
    return cells.set(cell, square) && square;
  }))));

  const element = html("div", { class: "theatre", keydown: press },
    prompt,
    svg("svg", { class: "ground", viewBox: [-RULER, -RULER, width * CELL + RULER + 4, height * CELL + RULER + 4], role: "none" },
      paints(),
      svg("g", { "aria-hidden": "true" },
        times(width, (x) => svg("text", { class: "ruler", x: (x + 0.5) * CELL, y: -6 }, nameAt(x, 0)[0])),
        times(height, (y) => svg("text", { class: "ruler", x: -RULER / 2, y: (y + 0.5) * CELL + 4 }, y + 1)),
        terrain(map), below, planLayer, siteLayer, above),
      grid),
    readout);

  board = {
    element,
    cursor: () => cursor,
    showForecast: (chances) => fill(siteLayer, sites(map, chances, targets)),
    /** Draw a `plan`, light the `choices`, and call `pick` with a picked cell. Digits press the `tools`, and Ctrl+Enter `submit`. */
    offer(offer) {
      offered = offer;
      element.dataset.tool = offer.tool;
      fill(planLayer, offer.plan);
      fill(prompt, offer.prompt);
      for (const [cell, square] of cells) square.classList.toggle("choice", offer.choices.includes(cell));
    },
  };
  board.showForecast(forecast);
  moveCursor(cursor);
  if (hadFocus) queueMicrotask(() => cells.get(cursor).focus({ preventScroll: true }));
  return element;
}
