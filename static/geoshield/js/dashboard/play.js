// One episode on the dashboard. A newer one retires it, and replies that come after that are dropped.
import { sound } from "../sound.js";
import { inform, warn } from "./alert.js";
import { ApiError, asCurl, call, send } from "./api.js";
import { trajectoryPath } from "./catalogue.js";
import { byId, fill, html } from "./dom.js";
import { Draft } from "./draft.js";
import { SUCCESS_SCORE } from "./gauge.js";
import { queryFor } from "./picker.js";
import { recall, remember } from "./recent.js";
import { brief, log, logStep, observationAt, show, stepReport } from "./station.js";
import { signed } from "./text.js";

const MOVED_ON = "The episode has moved on: another tab, a program or an earlier try took a step.";

export class Play {
  retired = false;
  expired = false;

  /** A new episode may take over the `inherited` draft of another. */
  constructor(choice, sessionId, inherited) {
    this.choice = choice;
    this.sessionId = sessionId;
    const kept = recall(sessionId);
    this.draft = new Draft(kept ?? inherited?.saved);
    this.pending = kept?.pending;
  }

  async start() {
    const { reply } = await this.#uplink("reset", { task_id: this.choice.task.task_id, seed: this.choice.seed });
    this.sessionId = reply.session_id;
    this.#open({ initial_observation: reply.observation, steps: [], completed: false, score: null });
  }

  /** Take up the episode as the server has it, unless it was just `fetched`: after a reload, or a reply that may have been lost. */
  async resume(fetched) {
    const path = trajectoryPath(this.choice.environment, this.sessionId);
    fill(byId("curl"), asCurl(path));
    this.#open(fetched ?? (await call(path)));
  }

  async suggestion(agent) {
    return (await call(`${this.choice.environment.url}/suggest`, { session_id: this.sessionId, agent })).action;
  }

  /** Send the visitor's own action. It stays `pending`, also over a reload, until it is known what became of it. */
  async order(action) {
    this.pending = { step: this.episode.steps.length, action, entries: this.draft.unsent };
    this.#save();
    await this.step(action, this.pending.entries);
  }

  /**
   * Take a step, which uses up the draft's `entries` if the action was made from them.
   * Returns false if the step had been taken already, in which case the server's version of the episode is shown.
   */
  async step(action, entries = []) {
    const taken = this.episode.steps.length;
    const body = { session_id: this.sessionId, action, expected_step: taken };
    const { reply, repeated } = await this.#uplink("step", body).catch((error) => {
      if (error.status === 409) return { repeated: true };
      throw error;
    });
    if (!repeated) {
      if (!this.retired) this.#record({ ...reply, step: taken + 1, action }, entries);
      return true;
    }
    const isOrder = Boolean(this.pending);
    await this.resume();
    if (!isOrder && !this.retired) warn(MOVED_ON);
    return false;
  }

  /** Add a changed input to the draft. Returns whether the visitor changed it. */
  noteEntry(field) {
    const isNew = Boolean(this.controls) && this.draft.note(field);
    if (isNew) this.#save();
    return isNew;
  }

  #save() {
    const { steps, completed, score } = this.episode;
    const { environment, task, seed } = this.choice;
    const isUntouched = !steps.length && !this.draft.saved.draft.length && !this.pending && !recall(this.sessionId);
    if (this.expired || isUntouched) return;
    remember({
      id: this.sessionId,
      query: queryFor(this.choice),
      title: `${environment.name}/${task.task_id}, seed ${seed}`,
      steps: steps.length,
      score: completed ? score : null,
      ...this.draft.saved,
      pending: this.pending,
    });
  }

  #uplink(route, body) {
    const path = `${this.choice.environment.url}/${route}`;
    sound("uplink");
    fill(byId("curl"), asCurl(path, body));
    return send(path, body);
  }

  #open(episode) {
    if (this.retired) return;
    const { environment, task, seed } = this.choice;
    // It stays one object, since views remember their settings by it.
    this.episode = Object.assign(this.episode ?? {}, episode);
    this.view = brief(environment, task);
    // What the visitor has typed outlives a reconnection.
    if (!this.controls) {
      this.controls = this.view.controls(task, environment.rules, environment.actionSchema);
      fill(byId("orders"), this.controls.element);
    }
    byId("replay-link").href = `/replays/${this.sessionId}`;
    log("NEW", `${environment.name}/${task.task_id}, seed ${seed}`, "warn");
    for (const step of episode.steps) logStep(this.view, step);
    if (this.pending) this.#settle(this.pending);
    else this.#show();
  }

  /** Show the episode, and say what became of an order whose reply never came. */
  #settle({ step, action, entries }) {
    const { steps, completed } = this.episode;
    const wasTaken = JSON.stringify(steps[step]?.action) === JSON.stringify(action);
    if (wasTaken) this.draft.settle(entries);
    this.pending = null;
    this.#show();
    const unsent = `Your order was not taken${completed ? "" : ", and is still in the form"}.`;
    if (steps.length !== step + Number(wasTaken)) warn(`${MOVED_ON} ${wasTaken ? "" : unsent}`);
    else if (wasTaken) inform(`Your order did arrive, as step ${step + 1}.`);
    else warn(unsent);
  }

  #record(step, entries) {
    const { done, info, reward } = step;
    this.episode.steps.push(step);
    Object.assign(this.episode, { completed: done, score: done ? info.score : null });
    logStep(this.view, step);
    fill(byId("spoken"), done ? `Score ${info.score.toFixed(3)}. ${info.feedback ?? ""}` : `Step ${step.step}: reward ${signed(reward)}. ${info.error ?? ""}`);
    if (done || info.error) sound(done && info.score >= SUCCESS_SCORE ? "success" : "failure");
    this.draft.settle(entries);
    this.pending = null;
    this.#show();
  }

  #show() {
    const { episode, view } = this;
    const [position, last] = [episode.steps.length, episode.steps.at(-1)];
    this.draft.around(() => {
      show(view, this.choice.task, episode, position, last);
      this.controls.update(observationAt(episode, position), last && !last.info.error ? last.action : null);
    });
    this.#save();
    fill(byId("last-step"), last && stepReport(view, last)).parentElement.hidden = !last;
    this.#showEnding();
    if (episode.completed && view.wantsExplanation?.(last)) this.#showExplanation();
  }

  /** Add the engine's explanation under the feedback. The score stands without it, so a failure is only logged. */
  async #showExplanation() {
    const feedback = byId("debrief").firstElementChild;
    try {
      const { explanation } = await call(`/dashboard/explanations/${this.sessionId}`);
      if (explanation) feedback.after(html("p", { id: "explanation" }, explanation));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (!this.retired) log("ERR", `No explanation: ${error.message}`, "bad");
    }
  }

  /** Swap the orders for the ending, or back, and take the focus along from whichever gets hidden. */
  #showEnding() {
    const { completed, score } = this.episode;
    const [leaving, coming, successor] = (completed ? ["orders", "ended", "outcome"] : ["ended", "orders", "task-name"]).map(byId);
    const hadFocus = leaving.contains(document.activeElement);
    fill(byId("outcome"), completed && `Episode over: scored ${score.toFixed(3)}`);
    leaving.hidden = true;
    coming.hidden = false;
    if (hadFocus) successor.focus();
  }
}
