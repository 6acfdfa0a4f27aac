// Each environment's view, fetched when it is first shown, so that a page pays for no other. plain.js says what a view is.
import { ApiError, call } from "../dashboard/api.js";
import { html } from "../dashboard/dom.js";

const BUILT_IN = new Map([["triage", "./triage.js"], ["triage-v2", "./triage-v2.js"], ["crisis", "./crisis.js"], ["watch", "./watch.js"]]);
const failed = new Set();

const notFetched = () => new ApiError("The connection to the server is lost.", 0);

export async function fetchModule(path) {
  // A browser remembers a failed import until the page is loaded anew. The address and the drafts outlive that.
  if (failed.has(path)) await call("/envs").then(() => new Promise(() => location.reload()));
  return import(path).catch((error) => {
    if (!(error instanceof TypeError)) throw error;
    failed.add(path);
    throw notFetched();
  });
}

const fetchStylesheet = (href, name) =>
  new Promise((load, reject) => document.head.append(html("link", { rel: "stylesheet", href, "data-env": name, load, error: () => reject(notFetched()) })));

export async function loadView(environment) {
  if (!BUILT_IN.has(environment.name)) {
    environment.actionSchema ??= (await call(`${environment.url}/schema`)).action;
    return (await fetchModule("./plugin.js")).loadPluginView(environment.dashboard_view);
  }
  const view = await fetchModule(BUILT_IN.get(environment.name));
  if (view.stylesheet) await fetchStylesheet(view.stylesheet, environment.name);
  return view;
}

/** Switch off the stylesheets of other environments' views. */
export function useStylesheet(name) {
  for (const link of document.querySelectorAll("link[data-env]")) link.media = link.dataset.env === name ? "all" : "not all";
}
