// The projector view: it turns its pages, counts down, reveals the result and plays replays, with nobody at the keys.
import { byId, fill, html } from "../dashboard/dom.js";
import { Moves, follow, morph, sliding } from "./following.js";
import { playReplay } from "./interlude.js";
import { showMove, stageReveal, suspenseMs } from "./reveal.js";

const ROWS = 10;
const FIRST_PAGE_MS = 20_000;
const PAGE_MS = 10_000;
const WINNER_MS = 60_000;
const BETWEEN_REPLAYS_MS = 60_000;
const AWAKE_MS = 3000;
const SOON_SECONDS = 600;

const board = byId("board");
const moves = new Moves(board);
const hasPresenter = new URLSearchParams(location.search).has("reveal");
/** The board as the site last sent it. What is shown is drawn from a copy. */
let latest = board.cloneNode(true);
let page = 0;
let turns = 0;
/** During a reveal, how many places are still to come. */
let waiting = null;
let isPaused = false;
let timer, replay, sleeping;
let replays = 0;
let lastReplayAt = Date.now();
/** How far the site's clock is ahead of this computer's. */
let skewMs = 0;

const rowCount = () => latest.querySelectorAll("#rows li").length;
const pageCount = () => Math.max(1, Math.ceil(rowCount() / ROWS));
const canReveal = () => latest.dataset.view === "published" && rowCount() > 0;
const idsIn = (root, selector) => [...root.querySelectorAll(selector)].map((each) => each.id || each.dataset.key).join();

function draw() {
  const copy = latest.cloneNode(true);
  let rows = [...copy.querySelectorAll("#rows li")];
  let first = page * ROWS;
  if (waiting === null) {
    rows.forEach(showMove);
    const announcements = [...copy.querySelectorAll(".announcement")];
    for (const [index, each] of announcements.entries()) if (index !== turns % announcements.length) each.remove();
    if (pageCount() > 1) fill(copy.querySelector("#page"), `Page ${page + 1} of ${pageCount()}`);
  } else {
    rows = stageReveal(copy, waiting);
    first = Math.max(0, Math.min(waiting - 6, rows.length - ROWS));
  }
  if (rows.length) fill(copy.querySelector("#rows ol"), rows.slice(first, first + ROWS));
  sliding(board, () => morph(board, copy));
  shrinkToFit(board.querySelector(".announcement"));
  moves.note(board);
  showLiveMoves();
  showControls();
  countDown();
}

/** Nobody can scroll a projected announcement. */
function shrinkToFit(box) {
  for (let rem = 1.7; box && rem > 0.7 && box.scrollHeight > box.clientHeight; rem -= 0.15) box.style.fontSize = `${rem}rem`;
}

function showLiveMoves() {
  if (!canReveal()) moves.show(board);
}

function countDown() {
  const clock = byId("countdown");
  if (!clock) return;
  const left = Math.max(0, Math.ceil((new Date(clock.dateTime) - Date.now() - skewMs) / 1000));
  const days = Math.floor(left / 86400);
  fill(clock, (days ? `${days}d ` : "") + new Date(left * 1000).toISOString().slice(11, 19));
  clock.classList.toggle("soon", left < SOON_SECONDS);
}

/** Draw the board, and set the time at which it moves on by itself. */
function show() {
  replay?.abort();
  clearTimeout(timer);
  history.replaceState(null, "", waiting === null ? location.pathname + location.search : `#to-come-${waiting}`);
  draw();
  const ms = waiting === null ? (page ? PAGE_MS : FIRST_PAGE_MS) : waiting ? suspenseMs(waiting) : WINNER_MS;
  if (!isPaused) timer = setTimeout(moveOn, ms);
}

async function moveOn() {
  const list = JSON.parse(latest.querySelector("#replays").textContent);
  if (waiting === null && page === pageCount() - 1 && list.length && Date.now() - lastReplayAt >= BETWEEN_REPLAYS_MS) {
    const { signal } = (replay = new AbortController());
    await playReplay(board, list[replays++ % list.length], signal);
    [replay, lastReplayAt] = [null, Date.now()];
    if (signal.aborted) return;
  }
  if (waiting === 0) endReveal();
  else step(1);
}

function step(by) {
  if (waiting === null) page = (page + by + pageCount()) % pageCount();
  else waiting = Math.max(0, Math.min(rowCount(), waiting - by));
  turns++;
  show();
}

function startReveal(byHand, places = rowCount()) {
  [waiting, isPaused] = [Math.min(places, rowCount()), byHand];
  show();
}

function endReveal() {
  [waiting, page, isPaused, lastReplayAt] = [null, 0, false, Date.now()];
  show();
}

function togglePause() {
  isPaused = !isPaused;
  show();
}

const toggleReveal = () => (waiting === null ? canReveal() && startReveal(true) : endReveal());
const toggleFullScreen = () => (document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen?.());

function changed(fresh) {
  const couldReveal = canReveal();
  const isNew = (selector) => idsIn(fresh, selector) !== idsIn(latest, selector);
  const [hasAnnouncement, hasNews] = [isNew(".announcement"), isNew("#news li")];
  latest = document.importNode(fresh, true);
  page = Math.min(page, pageCount() - 1);
  if (hasAnnouncement) turns = 0;
  if (canReveal() && !couldReveal) startReveal(hasPresenter);
  else if (!canReveal() && waiting !== null) endReveal();
  // What happens now comes before a replay.
  else if (hasAnnouncement || (replay && hasNews) || couldReveal !== canReveal()) show();
  else draw();
}

function polled(outcome, response) {
  fill(trouble, outcome === "lost" ? "The connection is lost. Trying again…" : outcome === "gone" && "This round is no longer shown. If it is private, sign in again.");
  board.hidden = outcome === "gone";
  // The header gives whole seconds, so a small difference says nothing.
  const ahead = new Date(response?.headers.get("Date") ?? NaN) - Date.now();
  if (Math.abs(ahead - skewMs) > 2000) skewMs = ahead + 500;
  showLiveMoves();
}

const control = (click, title) => html("button", { class: "button", type: "button", click, title });
const buttons = [
  control(() => step(-1), "Left arrow"),
  control(togglePause, "P"),
  control(() => step(1), "Right arrow or Space"),
  control(toggleReveal, "R"),
  control(toggleFullScreen, "F"),
];
const trouble = html("p", { id: "trouble", role: "status" });

function showControls() {
  const labels = ["Back", isPaused ? "Play" : "Pause", "Next", waiting === null ? "Reveal" : "End the reveal", "Full screen"];
  for (const [index, button] of buttons.entries()) if (button.textContent !== labels[index]) fill(button, labels[index]);
  buttons[3].hidden = !canReveal();
}

function wake() {
  document.body.classList.add("awake");
  clearTimeout(sleeping);
  sleeping = setTimeout(() => document.body.classList.remove("awake"), AWAKE_MS);
}

// A presenter's remote control sends Page Up and Page Down.
const KEYS = { ArrowLeft: 0, PageUp: 0, p: 1, ArrowRight: 2, PageDown: 2, " ": 2, r: 3, f: 4 };
addEventListener("keydown", (event) => {
  const isForButton = event.key === " " && event.target.matches("button");
  if (!(event.key in KEYS) || isForButton || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  buttons[KEYS[event.key]].click();
});
// After a click, Space must go on to the next place, and not press that button again.
for (const button of buttons) button.addEventListener("pointerup", () => button.blur());
for (const event of ["pointermove", "pointerdown"]) addEventListener(event, wake);

// Browsers let go of the lock whenever the page is hidden, and refuse it over plain HTTP.
const keepScreenOn = () => document.hidden || navigator.wakeLock?.request().catch(() => {});
document.addEventListener("visibilitychange", keepScreenOn);
keepScreenOn();

document.body.append(html("nav", { id: "controls", "aria-label": "Projector" }, buttons), trouble);
const toCome = location.hash.match(/^#to-come-(\d+)$/)?.[1];
if (canReveal() && (toCome || hasPresenter)) startReveal(true, Number(toCome ?? Infinity));
else show();
document.body.classList.add("ready");
wake();
setInterval(countDown, 250);
follow(board, { changed, polled });
