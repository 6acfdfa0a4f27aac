// What every page gains from JavaScript. Each of them works without it.
import { isMuted, setMuted } from "./sound.js";
import "./unsent-forms.js";

const INSTANT = new Intl.DateTimeFormat("en-GB", {
  day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short",
});
const DISTANCE = new Intl.RelativeTimeFormat("en-GB");
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];

function distanceTo(instant) {
  const seconds = (instant - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= 2 * size) ?? UNITS.at(-1);
  return DISTANCE.format(Math.trunc(seconds / size), unit);
}

function showInstants() {
  for (const time of document.querySelectorAll("time[datetime]")) {
    const instant = new Date(time.dateTime);
    const relative = "relative" in time.dataset;
    const text = relative ? distanceTo(instant) : INSTANT.format(instant);
    time.title = relative ? INSTANT.format(instant) : instant.toUTCString();
    if (time.textContent !== text) time.textContent = text;
  }
}

async function copy(button) {
  const code = button.closest(".command").querySelector("code");
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from pages served over plain HTTP.
    getSelection().selectAllChildren(code);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

function offerMute(button) {
  const show = () => button.setAttribute("aria-pressed", isMuted());
  button.addEventListener("click", () => {
    setMuted(!isMuted());
    show();
  });
  addEventListener("storage", show);
  show();
  button.hidden = false;
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copy(target);
});
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
// A page that answers a form, as with its errors, becomes an ordinary one: Reload and Back then send nothing.
history.replaceState(history.state, "");
// In a long form the field at fault may be far out of sight.
document.querySelector("[aria-invalid=true]:enabled")?.focus();
offerMute(document.getElementById("mute"));
showInstants();
setInterval(showInstants, 10_000);
new MutationObserver(showInstants).observe(document.body, { childList: true, subtree: true });
