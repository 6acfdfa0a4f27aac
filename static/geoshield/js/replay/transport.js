// The buttons and the slider that move through a replay, and the step in its address.
import { byId, fill, html } from "../dashboard/dom.js";

const PLAY_PAUSE_MS = 1000;
const COPIED_MS = 2000;

export const clockText = (position, end) => (position < end ? `Step ${position + 1} of ${end}` : "The end");

function positionInUrl() {
  const step = location.hash.match(/^#step-(\d+)$/)?.[1];
  return step && Number(step) - 1;
}

/** Make the page's #share copy what `link` returns. */
function offerLink(share, link) {
  const [button, field] = [share.querySelector("button"), share.querySelector("input")];
  const label = button.textContent;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(link());
      fill(button, "Copied");
      setTimeout(() => fill(button, label), COPIED_MS);
    } catch {
      // Browsers keep the clipboard from pages served over plain HTTP.
      Object.assign(field, { value: link(), hidden: false });
      field.focus();
      field.select();
    }
  });
  share.hidden = false;
}

/** The controls for a replay of `end` steps. `start` takes the function that draws a position. */
export function transport(end) {
  const button = (id, text, kind = "") => html("button", { id, class: `button ${kind}`, type: "button" }, text);
  const [previous, play, next] = [button("previous", "Previous"), button("play", "Play", "primary"), button("next", "Next")];
  const slider = html("input", { id: "position", type: "range", min: 0, max: end, value: 0, "aria-label": "Step" });
  const link = () => `${location.href.split("#")[0]}#step-${slider.valueAsNumber + 1}`;
  let timer;

  function pause() {
    clearInterval(timer);
    timer = null;
    fill(play, "Play");
  }

  function start(draw) {
    function showAt(wanted) {
      const position = Math.max(0, Math.min(end, wanted));
      slider.value = position;
      slider.ariaValueText = clockText(position, end);
      previous.ariaDisabled = String(position === 0);
      next.ariaDisabled = String(position === end);
      draw(position);
    }

    function go(position) {
      showAt(position);
      // A frame in a notebook or a report has no address of its own.
      if (location.protocol !== "about:") history.replaceState(null, "", link());
    }

    for (const [control, event, by] of [[previous, "click", -1], [next, "click", 1], [slider, "input", 0]]) {
      control.addEventListener(event, () => {
        pause();
        go(slider.valueAsNumber + by);
      });
    }
    play.addEventListener("click", () => {
      if (timer) return pause();
      if (slider.valueAsNumber === end) go(0);
      fill(play, "Pause");
      timer = setInterval(() => {
        go(slider.valueAsNumber + 1);
        if (slider.valueAsNumber === end) pause();
      }, PLAY_PAUSE_MS);
    });
    addEventListener("hashchange", () => {
      pause();
      showAt(positionInUrl() ?? (location.hash ? slider.valueAsNumber : 0));
    });
    showAt(positionInUrl() ?? 0);
    if (byId("share")) offerLink(byId("share"), link);
  }

  return { element: html("div", { class: "transport" }, previous, play, next, slider), start };
}
