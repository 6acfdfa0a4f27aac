// Several agents' episodes of one case, side by side under one set of controls.
//
// A view assumes that it has its page to itself, so each side is a frame that runs the page's own scripts. A frame
// says how tall it is, and is told its episode and the position. Only messages pass between them, since a notebook's
// sandbox gives each frame an origin of its own.
import { persistently } from "../dashboard/alert.js";
import { byId, fill, html } from "../dashboard/dom.js";
import { clockText, transport } from "./transport.js";

/** A new frame that runs `asSide`. The page holds it as a template, so that no script has to write markup. */
export const newFrame = (properties) => Object.assign(document.importNode(byId("replay-frame").content.firstElementChild), properties);

/** Each side has a `name`, an `episode`, and perhaps a `note`. */
export function sideBySide(sides, environment) {
  const end = Math.max(...sides.map(({ episode }) => episode.steps.length));
  const controls = transport(end);
  const clock = html("span", { id: "shared-clock", class: "label" });
  const frames = sides.map(({ name }) => newFrame({ title: `Replay of ${name}` }));
  const tell = (frame, message) => frame.contentWindow.postMessage(message, "*");
  let position = 0;

  addEventListener("message", ({ source, data }) => {
    const index = frames.findIndex((frame) => frame.contentWindow === source);
    if (index < 0) return;
    if (data?.height) frames[index].height = data.height;
    if (data?.ready) tell(frames[index], { episode: sides[index].episode, environment, position });
  });
  byId("station").after(
    html("div", { class: "shared-controls" }, controls.element, clock),
    html("div", { class: "sides" }, sides.map(({ name, note, episode: { score } }, index) =>
      html("section", { class: "stack tight" },
        html("h2", { class: "row spread" }, html("bdi", {}, name), html("span", {}, score?.toFixed(3) ?? "Unfinished")),
        note && html("p", { class: "notice warning" }, note),
        frames[index]))));
  controls.start((wanted) => {
    position = wanted;
    fill(clock, clockText(position, end));
    for (const frame of frames) tell(frame, { position });
  });
}

/** Run as a side's frame. `open` takes an episode and its environment, and returns the function that draws it. */
export function asSide(open) {
  let draw, position;
  addEventListener("message", ({ source, data }) => {
    // A browser's extensions send messages too.
    if (source !== parent || !Number.isInteger(data?.position)) return;
    position = data.position;
    if (!data.episode) return draw?.();
    persistently(async () => {
      const drawAt = await open(data.episode, data.environment);
      draw = () => drawAt(Math.min(position, data.episode.steps.length));
      draw();
    });
  });
  new ResizeObserver(() => {
    const height = Math.ceil(document.body.getBoundingClientRect().height);
    if (height) parent.postMessage({ height }, "*");
  }).observe(document.body);
  parent.postMessage({ ready: true }, "*");
}
