// Brings back what was typed into a page's forms, when an ended login led away from them.
//
// Leaving a page puts its changed fields in the tab's storage. The next page throws them away, unless it asks to sign
// in or says that the form has expired. They then wait until the same person is back at the same address.
// Passwords, codes and files are never kept.
const KEY = "geoshield.unsent-form.v1";
const KEPT_FIELDS = "textarea, select, input:not([type=password], [type=hidden], [type=file], [autocomplete=one-time-code])";

const user = document.getElementById("account")?.title;
const answersForm = "answersForm" in document.body.dataset;
const here = () => location.pathname + location.search;
const isTicked = (field) => ["checkbox", "radio"].includes(field.type);
let sentForm;

function store(kept) {
  try {
    if (kept) sessionStorage.setItem(KEY, JSON.stringify(kept));
    else sessionStorage.removeItem(KEY);
  } catch {
    // The browser refuses storage, or it is full.
  }
}

function stored() {
  try {
    return JSON.parse(sessionStorage.getItem(KEY));
  } catch {
    return null;
  }
}

/** The fields of the page's forms, each with a key that is the same when the page is drawn again. */
function fields() {
  const counts = new Map();
  const all = [...document.querySelectorAll(KEPT_FIELDS)].filter(({ name, form }) => name && form?.getAttribute("method") === "post");
  return all.map((field) => {
    const kind = JSON.stringify([field.form.getAttribute("action"), field.name, isTicked(field) && field.value]);
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    return [kind + counts.get(kind), field];
  });
}

function read(field) {
  if (field.options) return [...field.selectedOptions].map(({ value }) => value);
  return isTicked(field) ? field.checked : field.value;
}

function write(field, value) {
  if (field.options) for (const option of field.options) option.selected = value.includes(option.value);
  else field[isTicked(field) ? "checked" : "value"] = value;
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
}

function isChanged(field) {
  // A form that came back with errors or a preview holds the person's text as if it were the site's.
  if (answersForm && field.form === sentForm) return true;
  if (!field.options) return isTicked(field) ? field.checked !== field.defaultChecked : field.value !== field.defaultValue;
  const firstIsDefault = !field.multiple && ![...field.options].some(({ defaultSelected }) => defaultSelected);
  return [...field.options].some(({ selected, defaultSelected, index }) => selected !== (defaultSelected || (firstIsDefault && !index)));
}

function keep() {
  const values = fields().filter(([, field]) => isChanged(field)).map(([key, field]) => [key, read(field)]);
  if (sentForm?.id === "sign-out") store(null);
  else if (user && values.length) store({ user, page: here(), values });
}

function restore(values) {
  const found = fields().filter(([key, field]) => values.has(key) && JSON.stringify(read(field)) !== JSON.stringify(values.get(key)));
  for (const [key, field] of found) {
    write(field, values.get(key));
    for (let fold = field.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  }
  if (!found.length) return;
  const [[, first]] = found;
  const notice = Object.assign(document.createElement("p"), { className: "notice", role: "status" });
  notice.textContent = "What you had typed is back in the form. It has not been sent yet.";
  first.form.before(notice);
  first.focus();
}

function arrive(kept) {
  const wayBack = document.getElementById("back-to-form");
  if (wayBack) Object.assign(wayBack, { href: kept.page, hidden: false });
  const asksToSignIn = !user && new URLSearchParams(location.search).has("next");
  if (wayBack || asksToSignIn) store({ ...kept, isWaiting: true });
  else if (!kept.isWaiting || (user && user !== kept.user)) store(null);
  else if (user && kept.page === here()) {
    store(null);
    restore(new Map(kept.values));
  }
}

addEventListener("submit", ({ target }) => (sentForm = target));
addEventListener("pagehide", keep);
// By then the page's own scripts listen for changes. It also comes when Back shows a page from memory.
addEventListener("pageshow", () => stored() && arrive(stored()));
