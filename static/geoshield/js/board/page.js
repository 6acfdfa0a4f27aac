// The live board on a round's page, and in another site's frame.
import { byId, fill, html } from "../dashboard/dom.js";
import { Moves, follow, morph, ranksOf, sliding } from "./following.js";

const LABELS = { live: "Live", paused: "Paused", lost: "Reconnecting" };
const board = byId("board");
const moves = new Moves(board);
const button = html("button", { class: "button small following", type: "button", click: togglePause });
let isPaused = false;

function showState(state) {
  button.dataset.state = state;
  button.title = isPaused ? "Follow the board again" : "Pause the updates";
  if (button.textContent !== LABELS[state]) fill(button, LABELS[state]);
  button.hidden = board.dataset.view !== "live" && state === "live";
}

function togglePause() {
  isPaused = !isPaused;
  showState(isPaused ? "paused" : "live");
  poll();
}

/** The polled page is a visitor's, so the viewer's own row and rank are put back here. */
function markOwnTeam() {
  const own = byId("own-rank");
  const team = own?.dataset.team;
  if (!team) return;
  for (const row of board.querySelectorAll("tr[data-team]")) row.classList.toggle("mine", row.dataset.team === team);
  const rank = [...ranksOf(board)].find(([key]) => key.split("/")[0] === team)?.[1];
  const text = rank ? `Your team: rank ${rank}` : "";
  if (own.textContent !== text) fill(own, rank && html("a", { class: "own-rank", href: own.dataset.href }, text));
}

function changed(fresh) {
  sliding(board, () => {
    morph(board, fresh);
    markOwnTeam();
  });
  moves.note(board);
}

const poll = follow(board, {
  changed,
  isPaused: () => isPaused,
  polled(outcome) {
    if (outcome === "gone") return location.reload();
    showState(isPaused ? "paused" : outcome);
    moves.show(board);
  },
});
fill(byId("following"), button);
showState("live");
