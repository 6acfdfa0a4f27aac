// A public replay on the projector, between the pages of the board.
//
// It plays in a frame that runs the replay page's own script, as a side of a comparison does. So whatever a view
// holds goes with the frame, however many hours the screen stays open.
import { html } from "../dashboard/dom.js";
import { newFrame } from "../replay/sides.js";

const STEP_MS = 1200;
const HOLD_MS = 5000;
const LONGEST_MS = 40_000;
const LOAD_MS = 20_000;
// The frame is laid out for a laptop's width, and then scaled to the screen.
const FRAME_WIDTH = 1320;

const pause = (ms, signal) => new Promise((resolve) => {
  const stop = AbortSignal.any([signal, AbortSignal.timeout(ms)]);
  if (stop.aborted) resolve();
  stop.onabort = resolve;
});

async function fetchEpisode(url, signal) {
  const page = new DOMParser().parseFromString(await (await fetch(url, { signal })).text(), "text/html");
  return JSON.parse(page.getElementById("trajectory").textContent);
}

function fit(frame) {
  const { clientWidth: width, clientHeight: height } = frame.parentElement;
  const scale = Math.max(width / FRAME_WIDTH, 0.6);
  Object.assign(frame, { width: width / scale, height: height / scale });
  frame.style.transform = `scale(${scale})`;
}

/** Play a replay over the board until it ends or `signal` aborts. One that cannot be loaded is skipped. */
export async function playReplay(board, { url, team, about }, signal) {
  const loading = AbortSignal.any([signal, AbortSignal.timeout(LOAD_MS)]);
  const episode = await fetchEpisode(url, loading).catch(() => null);
  if (!episode) return;
  const frame = newFrame({ tabIndex: -1 });
  const tell = (message) => frame.contentWindow.postMessage(message, "*");
  const panel = html("section", { id: "replay", class: "loading", "data-own": true },
    html("h2", {}, html("bdi", {}, team), html("span", {}, `Replay · ${about}`)),
    html("div", { class: "stage" }, frame));
  addEventListener("message", ({ source, data }) => source === frame.contentWindow && data.ready && tell({ episode, position: 0 }), { signal: loading });
  board.append(panel);
  fit(frame);
  const isDrawn = () => frame.contentDocument?.getElementById("situation")?.hasChildNodes();
  while (!isDrawn() && !loading.aborted) await pause(100, loading);
  if (isDrawn()) {
    panel.className = "";
    const steps = episode.steps.length;
    await pause(HOLD_MS, signal);
    for (let position = 1; position <= steps && !signal.aborted; position++) {
      fit(frame);
      tell({ position });
      await pause(position < steps ? Math.min(STEP_MS, LONGEST_MS / steps) : HOLD_MS, signal);
    }
  }
  panel.remove();
}
