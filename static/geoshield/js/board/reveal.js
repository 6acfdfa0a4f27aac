// Revealing a published board from last place to first.
import { fill, html } from "../dashboard/dom.js";
import { moveText } from "./following.js";

const lastSeen = (row) => Number(row.dataset.seenRank ?? Infinity);

/** How long to wait before revealing this rank. The last places go quickly. */
export const suspenseMs = (rank) => (rank <= 3 ? 6000 : rank <= 10 ? 3500 : rank <= 30 ? 1500 : 600);

/** Show on a row how it moved from the last board that the public saw. */
export function showMove(row) {
  const text = row.dataset.seenRank && moveText(lastSeen(row) - row.dataset.rank);
  if (text) row.querySelector(".rank").dataset.move = text;
}

/** Turn a row back into what the public last saw of it, which in a final is nothing. */
function conceal(row) {
  const { seenRank, seenScore } = row.dataset;
  row.className = "waiting";
  delete row.dataset.rank;
  fill(row.querySelector(".rank"), seenRank ? html("small", {}, `was ${seenRank}`) : "?");
  fill(row.querySelector(".score"), seenScore);
  fill(row.querySelector(".interval"));
  if (!seenRank) fill(row.querySelector(".name"));
}

function spotlight(row, waiting) {
  if (!row) return html("section", { id: "spotlight", class: "spotlight" }, html("p", { class: "who" }, "The result is in"), html("p", { class: "muted" }, `From place ${waiting} to first`));
  const { rank, seenRank } = row.dataset;
  const places = lastSeen(row) - rank;
  const move = places ? `${places > 0 ? "Up" : "Down"} ${Math.abs(places)} from rank ${seenRank}` : "Holds its place";
  return html("section", { id: `spotlight-${rank}`, class: rank === "1" ? "spotlight winner" : "spotlight" },
    html("h2", {}, rank === "1" ? "The winner" : "Place"),
    html("p", { class: "place" }, rank),
    html("p", { class: "who" }, [...row.querySelector(".name").cloneNode(true).childNodes]),
    html("p", { class: "figure" }, row.querySelector(".score").textContent),
    seenRank && html("p", { class: places > 0 ? "good" : places < 0 ? "bad" : "muted" }, move));
}

/**
 * Change a copy of the board to the moment at which its first `waiting` places are still to come. Those teams stand
 * in their former order, so each slides to its place as it is revealed. Returns all rows in their order.
 */
export function stageReveal(board, waiting) {
  const rows = [...board.querySelectorAll("#rows li")];
  const [hidden, shown] = [rows.slice(0, waiting), rows.slice(waiting)];
  fill(board.querySelector("#side"), spotlight(shown[0], waiting));
  shown[0]?.classList.add("current");
  shown.forEach(showMove);
  hidden.sort((first, second) => lastSeen(first) - lastSeen(second) || 0).forEach(conceal);
  return [...hidden, ...shown];
}
