// The episodes played in this browser, with their drafts. Each is stored twice: for the browser, which
// any tab can go on from, and for the tab, so that two tabs of one episode each keep what was typed in them.
import { byId, fill, html } from "./dom.js";

const PREFIX = "geoshield.episode.v1.";
// By name, since a browser that refuses storage throws as soon as one is touched.
const STORAGES = ["sessionStorage", "localStorage"];
const KEPT = 20;
// The server forgets an episode that has been idle for this long.
const LIFETIME_MS = 24 * 3600 * 1000;

// For a browser that refuses storage, or whose storage is full: these last until the page is left.
const unsaved = new Map();

function stored(storage) {
  try {
    return Object.entries(window[storage]).filter(([key]) => key.startsWith(PREFIX)).map(([, text]) => JSON.parse(text));
  } catch {
    return [];
  }
}

function all() {
  return [...stored("localStorage").filter(({ id }) => !unsaved.has(id)), ...unsaved.values()].sort((one, other) => other.at - one.at);
}

/** Newest first. Each has `id`, `query`, `title`, `steps`, `score`, `draft`, `settled`, `pending` and `at`. */
export const recentEpisodes = () => all().filter(({ at }) => Date.now() - at < LIFETIME_MS);

export const recall = (id) => [...unsaved.values(), ...STORAGES.flatMap(stored)].find((each) => each.id === id);

export function forget(id) {
  unsaved.delete(id);
  for (const storage of STORAGES) if (stored(storage).some((each) => each.id === id)) window[storage].removeItem(PREFIX + id);
}

export function remember(record) {
  const stamped = { ...record, at: Date.now() };
  try {
    for (const storage of STORAGES) window[storage].setItem(PREFIX + record.id, JSON.stringify(stamped));
    unsaved.delete(record.id);
  } catch {
    unsaved.set(record.id, stamped);
  }
  // Finished episodes go first, so that a run of quick cases does not push out a long game.
  const others = all().filter(({ id }) => id !== record.id);
  const worth = (each) => Number(each.score === null && stamped.at - each.at < LIFETIME_MS);
  for (const { id } of others.sort((one, other) => worth(other) - worth(one)).slice(KEPT)) forget(id);
}

export const progressOf = ({ steps, score }) => (score === null ? `step ${steps}` : `scored ${score.toFixed(3)}`);

/** List the episodes other than the current one. `resume` gets the one that is chosen. */
export function showRecent(currentId, resume) {
  const others = recentEpisodes().filter(({ id }) => id !== currentId);
  const item = (record) =>
    html("li", {}, html("button", { class: "button small", type: "button", click: () => resume(record) }, `${record.title} · ${progressOf(record)}`));
  fill(byId("recent-count"), `(${others.length})`);
  fill(byId("recent"), others.map(item)).parentElement.hidden = !others.length;
}
