import { loadView } from "../views/index.js";
import { call, send } from "./api.js";

/** Every environment as `GET /envs` lists it. */
export const listEnvironments = async () => (await call("/envs")).environments;

/** Give the environment its `rules`, and the task its `view`. Each is fetched once. */
export async function withRules(environment, task) {
  environment.rules ??= await call(`${environment.url}/info`);
  environment.view ??= await loadView(environment);
  task.view ??= (await environment.view.viewOf?.(task, environment.rules)) ?? environment.view;
}

export const trajectoryPath = (environment, sessionId) => `${environment.url}/trajectory?session_id=${encodeURIComponent(sessionId)}`;

/** Fetch an `episode`, with the `choice` that it really is: an address may name another environment, task or seed. */
export async function findEpisode(environments, choice, sessionId) {
  let { environment } = choice;
  const { reply: episode, text } = await send(trajectoryPath(environment, sessionId)).catch((error) => {
    environment = environments.find(({ url }) => error.message.endsWith(`played under ${url}`));
    if (!environment) throw error;
    return send(trajectoryPath(environment, sessionId));
  });
  const task = environment.tasks.find(({ task_id }) => task_id === episode.task_id);
  // From the text, since a seed may have more digits than a number holds.
  const seed = text.match(/"seed":\s*(-?\d+)/)[1];
  return { episode, choice: { ...choice, environment, task, seed } };
}
