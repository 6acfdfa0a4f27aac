// Keeps a board up to date. It polls the address in `data-source` every `data-seconds`, and changes only what
// differs, so focus, scroll, selection and typed text stay. An element with `data-own` is never touched.

const MOVE_SHOWN_MS = 60_000;
const SLIDE = { duration: 700, easing: "cubic-bezier(.3, 0, .2, 1)" };
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

const keyOf = (node) => node.getAttribute?.("id") || node.dataset?.key;

function copyAttributes(old, fresh) {
  for (const { name } of [...old.attributes]) if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
}

/** Make `old` like `fresh`. Children are matched by `id` or `data-key`, and otherwise by their kind and order. */
export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  // site.js has put a time in the reader's zone.
  if ("own" in old.dataset || (old.dateTime && old.dateTime === fresh.dateTime) || old.isEqualNode(fresh)) return;
  copyAttributes(old, fresh);
  const kindOf = (node) => keyOf(node) ?? node.nodeName;
  const unused = new Map();
  for (const child of old.childNodes) unused.get(kindOf(child))?.push(child) ?? unused.set(kindOf(child), [child]);
  const wanted = [...fresh.childNodes].map((child) => {
    const match = unused.get(kindOf(child))?.shift();
    if (match) morph(match, child);
    return match ?? child;
  });
  for (const child of [...unused.values()].flat()) if (!child.dataset || !("own" in child.dataset)) child.remove();
  // Moving an element would reset its scrolling, so text gives way to elements.
  let next = old.firstChild;
  for (const child of wanted) {
    while (next && next !== child && (next.nodeType !== Node.ELEMENT_NODE || !wanted.includes(next))) next = next.nextSibling;
    if (child === next) next = next.nextSibling;
    else old.insertBefore(child, next);
  }
}

/** Call `change`, and slide each element with a `data-key` from where it stood. Focus stays where it was. */
export function sliding(root, change) {
  const keyed = () => [...root.querySelectorAll("[data-key]")].filter((each) => each.offsetParent);
  const place = (each) => [each.offsetLeft - each.parentElement.firstElementChild.offsetLeft, each.offsetTop];
  const before = new Map(keyed().map((each) => [each, place(each)]));
  const focused = document.activeElement;
  change();
  if (focused !== document.activeElement && focused?.isConnected) focused.focus({ preventScroll: true });
  if (stillness.matches) return;
  for (const [each, [left, top]] of keyed().map((each) => [each, place(each)])) {
    const [x, y] = before.get(each) ?? [];
    if (x === undefined) each.animate({ opacity: [0, 1] }, SLIDE);
    else if (x !== left || y !== top) each.animate({ transform: [`translate(${x - left}px, ${y - top}px)`, "none"] }, SLIDE);
  }
}

export function flash(row) {
  if (!stillness.matches) row.animate({ backgroundColor: "color-mix(in srgb, var(--brand) 30%, var(--panel))", offset: 0 }, { duration: 3000, easing: "ease-in" });
}

export const moveText = (places) => (places > 0 ? `▲${places}` : places < 0 ? `▼${-places}` : "");

export const ranksOf = (board) => new Map(board.dataset.order.split(" ").filter(Boolean).map((key, index) => [key, index + 1]));

/** Remembers how rows have lately moved. Moves that follow each other within a minute add up. */
export class Moves {
  #recent = new Map();
  #scores = new Map();
  #ranks;
  #view;

  constructor(board) {
    this.note(board);
  }

  /** Take in the board as it is now, and flash the rows whose score has changed. */
  note(board) {
    const ranks = ranksOf(board);
    const isSameBoard = this.#view === board.dataset.view;
    if (!isSameBoard) this.#recent.clear();
    for (const [key, rank] of isSameBoard ? ranks : []) {
      const before = this.#ranks.get(key);
      if (before !== rank) this.#recent.set(key, { from: this.#recent.get(key)?.from ?? before, at: Date.now() });
    }
    const scores = new Map();
    for (const cell of board.querySelectorAll("[data-key] > .score")) {
      const { key } = cell.parentElement.dataset;
      // A reveal leaves it empty where the public has seen no score.
      scores.set(key, cell.firstChild?.data);
      const isNews = this.#scores.has(key) ? this.#scores.get(key) !== scores.get(key) : ranks.has(key) && !this.#ranks?.has(key);
      if (isSameBoard && isNews) flash(cell.parentElement);
    }
    [this.#ranks, this.#scores, this.#view] = [ranks, scores, board.dataset.view];
  }

  show(board) {
    for (const [key, { at }] of this.#recent) if (Date.now() - at > MOVE_SHOWN_MS) this.#recent.delete(key);
    for (const cell of board.querySelectorAll("[data-key] > .rank")) {
      const { key } = cell.parentElement.dataset;
      const move = this.#recent.get(key);
      const text = move && (move.from ? moveText(move.from - this.#ranks.get(key)) : "new");
      if (text) cell.dataset.move = text;
      else delete cell.dataset.move;
    }
  }
}

/**
 * Poll for as long as the page is open. `changed` gets each new version of the board, and `polled` the outcome of
 * every try: "live" with the response, "lost" if the site gave no answer, or "gone" if the board is not there.
 */
export function follow(board, { changed, polled, isPaused = () => false }) {
  const { source } = board.dataset;
  let etag, timer, isAsking;

  async function ask() {
    const headers = { "GeoShield-Poll": "1", ...(etag && { "If-None-Match": etag }) };
    const response = await fetch(source, { headers, cache: "no-store", signal: AbortSignal.timeout(15_000) });
    if (response.status === 404) return ["gone"];
    if (response.status !== 304) {
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const fresh = response.ok && page.getElementById(board.id);
      if (!fresh) return ["lost"];
      if (!isPaused()) {
        changed(fresh);
        etag = response.headers.get("ETag");
      }
    }
    return ["live", response];
  }

  async function poll() {
    if (isAsking) return;
    clearTimeout(timer);
    const began = performance.now();
    isAsking = true;
    const outcome = document.hidden || isPaused() ? null : await ask().catch(() => ["lost"]);
    isAsking = false;
    timer = setTimeout(poll, Math.max(1000, board.dataset.seconds * 1000 - (performance.now() - began)));
    if (outcome) polled(...outcome);
  }

  document.addEventListener("visibilitychange", poll);
  addEventListener("online", poll);
  timer = setTimeout(poll, board.dataset.seconds * 1000);
  return poll;
}
