// The choice of environment, task and seed, in the form and in the URL. A seed is always a string of digits.
import { byId, fill, option } from "./dom.js";

const form = byId("picker");
const { env, task, seed } = form.elements;

/** Those that the organizers chose to show. A link can still lead to another. */
function shownOf(environments) {
  const shown = environments.filter(({ name }) => form.dataset.shown.split(" ").includes(name));
  return shown.length ? shown : environments;
}

export const randomSeed = () => String(crypto.getRandomValues(new Uint32Array(1))[0] % 1_000_000);

export const queryFor = (choice) => `?${new URLSearchParams({ env: choice.environment.name, task: choice.task.task_id, seed: choice.seed })}`;

/** The choice that `parameters` name, and the `problems` of those that had to be replaced. */
export function readChoice(environments, parameters) {
  const problems = [];
  function pick(name, find, fallback) {
    const wanted = parameters.get(name)?.trim().toLowerCase();
    const found = wanted && find(wanted);
    if (wanted && !found) problems.push(`There is no ${name} “${wanted.slice(0, 40)}”, so another was chosen.`);
    return found || fallback;
  }
  const shown = shownOf(environments);
  const environment = pick("env", (name) => environments.find((each) => [each.name, each.id].includes(name)), shown.find((each) => each.default) ?? shown[0]);
  return {
    environment,
    task: pick("task", (id) => environment.tasks.find((each) => String(each.task_id) === id), environment.tasks[0]),
    seed: pick("seed", (digits) => /^[+-]?\d+$/.test(digits) && digits, randomSeed()),
    problems,
  };
}

export function showChoice(choice) {
  const { name, title } = choice.environment;
  if (![...env.options].some(({ value }) => value === name)) env.append(option(name, title));
  env.value = name;
  fill(task, choice.environment.tasks.map(({ task_id, name }) => option(task_id, `${task_id} · ${name}`)));
  task.value = choice.task.task_id;
  seed.value = choice.seed;
  showAgents(choice.environment.agents);
}

/** The strongest first, unless the visitor has chosen another that this environment also has. */
function showAgents(names) {
  const agent = byId("agent");
  const chosen = agent.selectedIndex > 0 && agent.value;
  fill(agent, [...names].reverse().map((name) => option(name, name)));
  if (names.includes(chosen)) agent.value = chosen;
}

/** Call `start` with each choice that the visitor makes. */
export function offerChoices(environments, start) {
  const choose = () => start(readChoice(environments, new URLSearchParams(new FormData(form))));
  fill(env, shownOf(environments).map(({ name, title }) => option(name, title)));
  env.addEventListener("change", () => {
    task.selectedIndex = 0;
    choose();
  });
  task.addEventListener("change", choose);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (event.submitter?.value === "new") seed.value = "";
    choose();
  });
}
