// The dashboard: play a task by hand, or let a built-in agent play it, through the public episode API.
import { clearWarning, inform, persistently, warn } from "./dashboard/alert.js";
import { ApiError } from "./dashboard/api.js";
import { findEpisode, listEnvironments, withRules } from "./dashboard/catalogue.js";
import { byId, fill } from "./dashboard/dom.js";
import { enterMovesOn } from "./dashboard/keys.js";
import { offerChoices, queryFor, readChoice, showChoice } from "./dashboard/picker.js";
import { Play } from "./dashboard/play.js";
import { forget, progressOf, recall, recentEpisodes, showRecent } from "./dashboard/recent.js";
import { ignoreRepeats, rest } from "./dashboard/repeats.js";
import { log } from "./dashboard/station.js";
import { sound } from "./sound.js";

const AGENT_PAUSE_MS = 600;
const EXPIRED = "This episode has expired: the server forgets idle ones after a day.";

let environments, play, autoplay;
// The exchange in which a built-in agent is taking a step, if there is one.
let agentStep;

/** Run one exchange of `current` with the server, with the inputs held. Returns whether it worked. */
async function exchange(current, work) {
  clearWarning();
  byId("station").ariaBusy = "true";
  try {
    await work();
    return !current.retired;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (!current.retired) report(current, error);
    return false;
  } finally {
    if (!current.retired) byId("station").ariaBusy = "false";
  }
}

function report(current, error) {
  log("ERR", error.message, "bad");
  sound("failure");
  if (current.sessionId && error.status === 404) {
    forget(current.sessionId);
    current.expired = true;
    warn(EXPIRED, "Start it again", () => open(current.choice, undefined, current.draft));
  } else if (current.episode) {
    warn(`${error.message} Your steps and what you have entered are kept.`, "Reconnect", () => exchange(current, () => current.resume()));
  } else warn(error.message, "Try again", () => open(current.choice, current.sessionId, current.draft));
}

/** Put the episode in the picker and the address. Its id goes into the history entry, so that each tab keeps its own. */
function announce({ choice, sessionId }) {
  showChoice(choice);
  history.replaceState({ sessionId }, "", queryFor(choice));
}

/** Resume an episode, or start one with the `draft` of another. */
async function open(choice, sessionId, draft) {
  setAutoplay(null);
  if (play) play.retired = true;
  const current = (play = new Play(choice, sessionId, draft));
  announce(current);
  showRecent(sessionId, returnTo);
  byId("orders").inert = true;
  const opened = await exchange(current, async () => {
    const found = sessionId && (await findEpisode(environments, choice, sessionId));
    if (found) current.choice = found.choice;
    await withRules(current.choice.environment, current.choice.task);
    await (found ? current.resume(found.episode) : current.start());
  });
  if (!opened) return false;
  byId("orders").inert = false;
  announce(current);
  if (choice.problems.length) warn(choice.problems.splice(0).join(" "));
  return true;
}

/** Leave the episode for another, and offer the way back if it was unfinished. */
async function choose(choice, sessionId, draft) {
  const left = recall(play.sessionId);
  if (queryFor(choice) !== location.search) history.pushState(null, "");
  if ((await open(choice, sessionId, draft)) && left?.score === null && !byId("alert").hasChildNodes()) {
    inform(`You left ${left.title} at ${progressOf(left)}.`, "Return to it", () => returnTo(left));
  }
}

const returnTo = ({ query, id }) => choose(readChoice(environments, new URLSearchParams(query)), id);

/** A reload that fails loses the history entry's state, and a new tab has none. The case's latest episode then stands in. */
async function openFromUrl() {
  const parameters = new URLSearchParams(location.search);
  const choice = readChoice(environments, parameters);
  const named = parameters.get("episode") ?? history.state?.sessionId;
  const latest = recentEpisodes().find(({ query }) => query === queryFor(choice));
  const left = !named && latest?.score === null ? latest : null;
  if (!(await open(choice, named ?? left?.id)) || byId("alert").hasChildNodes()) return;
  const { environment, task, seed } = play.choice;
  const misfits = { env: environment !== choice.environment, task: task !== choice.task, seed: BigInt(seed) !== BigInt(choice.seed) };
  const misnamed = Object.keys(misfits).filter((name) => misfits[name] && parameters.has(name));
  if (misnamed.length) inform(`The address named another ${misnamed.join(" and ")}, but this episode is of ${environment.name}/${task.task_id}, seed ${seed}.`);
  else if (left) inform("This is the episode that you left unfinished.", "Start afresh", () => choose(choice));
}

/** A link within the page, such as the skip link, also makes a history entry. The episode goes on in it. */
function followHistory() {
  if (location.search === queryFor(play.choice)) history.replaceState({ sessionId: play.sessionId }, "");
  else openFromUrl();
}

const isBusy = () => byId("station").ariaBusy === "true";

function setAutoplay(run) {
  autoplay = run;
  fill(byId("autoplay"), run ? "Stop" : "Let it play");
}

/** Let the chosen agent play on from here, or from the start if the episode is over. */
async function letAgentPlay() {
  if (isBusy()) return;
  if ((!play.episode || play.episode.completed) && !(await open(play.choice))) return;
  const [current, run] = [play, Symbol()];
  setAutoplay(run);
  while (autoplay === run && !current.episode.completed) {
    agentStep = exchange(current, async () => {
      const action = await current.suggestion(byId("agent").value);
      if (autoplay === run && !(await current.step(action))) setAutoplay(null);
    });
    const stepped = await agentStep;
    agentStep = null;
    if (!stepped || current.episode.completed) break;
    await new Promise((resolve) => setTimeout(resolve, AGENT_PAUSE_MS));
  }
  if (autoplay === run) setAutoplay(null);
}

async function sendOrders(event) {
  event.preventDefault();
  setAutoplay(null);
  const current = play;
  if (agentStep) {
    // The agent's step cannot be called back. The order follows it, once the form has checked it anew.
    if (!(await agentStep)) return;
    await new Promise((resolve) => setTimeout(resolve));
    if (current.episode.completed) warn("The agent ended the episode before your order could be sent.");
    else byId("orders").requestSubmit(event.submitter?.form ? event.submitter : null);
  } else if (!isBusy()) {
    if (current.draft.unsent.length) rest(event.submitter);
    await exchange(current, () => current.order(current.controls.read(event.submitter)));
  }
}

/** Entering part of an order takes the episode back from a built-in agent. Changing what the view shows does not. */
function noteEntry({ target }) {
  if (play.noteEntry(target) && target.form === byId("orders")) setAutoplay(null);
}

persistently(async () => {
  environments = await listEnvironments();
  offerChoices(environments, choose);
  ignoreRepeats();
  byId("orders").addEventListener("submit", sendOrders);
  byId("orders").addEventListener("keydown", enterMovesOn);
  byId("retry").addEventListener("click", () => choose(play.choice, undefined, play.draft));
  for (const type of ["input", "change"]) byId("station").addEventListener(type, noteEntry);
  byId("autoplay").addEventListener("click", () => (autoplay ? setAutoplay(null) : letAgentPlay()));
  addEventListener("popstate", followHistory);
  addEventListener("storage", () => showRecent(play.sessionId, returnTo));
  await openFromUrl();
});
