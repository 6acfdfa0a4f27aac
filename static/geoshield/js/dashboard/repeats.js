// One press of a button is one act. A quick server answers between the two halves of a double click, so that the
// second would land on an emptied form, or on whichever button has taken the first one's place.
import { byId } from "./dom.js";

// Presses of one button that are further apart are meant, although a browser may count them as a double click.
const REST_MS = 320;
let resting, timer, pressed;

const acts = (target) => target.closest?.("button:not([type=button]), #autoplay, #ended .button, #alert button, #recent button");

function isRepeat({ target, detail, timeStamp }) {
  const button = acts(target);
  return Boolean(button) && detail > 1 && (button !== pressed?.button || timeStamp - pressed.at < REST_MS);
}

function wake() {
  clearTimeout(timer);
  resting?.removeAttribute("aria-disabled");
  resting = null;
}

/** Ignore `button` for a moment, or until something is entered. Two quick presses of a key count no clicks. */
export function rest(button) {
  wake();
  resting = button;
  resting?.setAttribute("aria-disabled", "true");
  timer = setTimeout(wake, REST_MS);
}

export function ignoreRepeats() {
  function ignore(event) {
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("click", (event) => {
    const button = acts(event.target);
    if (isRepeat(event) || (button && button === resting)) ignore(event);
    else pressed = { button, at: event.timeStamp };
  }, true);
  addEventListener("mousedown", (event) => isRepeat(event) && ignore(event), true);
  addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && !event.target.matches("textarea") && ignore(event), true);
  byId("station").addEventListener("input", wake);
}
