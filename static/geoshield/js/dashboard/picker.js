// The choice of environment, task and seed, in the form and in the URL. A seed is always a string of digits.
import { byId, fill, option } from "./dom.js";

const form = byId("picker");
const { env, task, seed } = form.elements;

/** Those that the organizers chose to show. A link can still lead to another. */
function shownOf(environments) {
  const shown = environments.filter(({ name }) => form.dataset.shown.split(" ").includes(name));
  return shown.length ? shown : environments;
}

const family = ({ id }) => id.replace(/-v\d+$/, "");
const version = ({ id }) => Number(id.match(/\d+$/));

/** The newest version of `environment` among `environments`. */
const newest = (environment, environments) =>
  environments.reduce((best, each) => (family(each) === family(best) && version(each) > version(best) ? each : best), environment);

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
  const usual = shown.find((each) => each.default) ?? shown[0];
  // An address that names a case must keep to the version that it has always meant.
  const fallback = parameters.has("seed") ? usual : newest(usual, shown);
  const environment = pick("env", (name) => environments.find((each) => [each.name, each.id].includes(name)), fallback);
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
  // The first is the default: the best that is for every task, which a specialist such as `convoy` is not.
  const ordered = [...names].reverse().sort((a, b) => (b === "reference") - (a === "reference"));
  fill(agent, ordered.map((name) => option(name, name)));
  if (names.includes(chosen)) agent.value = chosen;
}

/** Call `start` with each choice that the visitor makes. */
export function offerChoices(environments, start) {
  const choose = () => start(readChoice(environments, new URLSearchParams(new FormData(form))));
  const shown = shownOf(environments);
  fill(env, shown.map((each) => option(each.name, newest(each, shown) === each ? each.title : `${each.title} (older version)`)));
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
