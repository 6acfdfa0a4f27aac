// What the visitor has entered and not yet sent. It works on any view's inputs, so a view need not save anything.
import { byId } from "./dom.js";

const nameOf = (field) => field.name || field.getAttribute("aria-label") || field.labels?.[0]?.textContent || "";

/** The station's inputs by a key that outlives a redraw and a reload. A group of radio buttons has one key. */
function fieldsByKey() {
  const fields = new Map();
  const counts = new Map();
  for (const field of byId("station").querySelectorAll("input:not([type=file]), select, textarea")) {
    const kind = `${field.type} ${nameOf(field)}`;
    counts.set(kind, field.type === "radio" ? 1 : (counts.get(kind) ?? 0) + 1);
    const key = `${kind} ${counts.get(kind)}`;
    fields.set(key, [...(fields.get(key) ?? []), field]);
  }
  return fields;
}

function read(group) {
  const [field] = group;
  if (field.type === "radio") return group.findIndex(({ checked }) => checked);
  if (field.type === "select-multiple") return [...field.options].map(({ selected }) => Number(selected)).join("");
  return field.type === "checkbox" ? field.checked : field.value;
}

/** Set the value, and tell the view as the browser would. */
function write(group, value) {
  const field = group[0].type === "radio" ? group[value] : group[0];
  if (!field) return;
  if (field.type === "select-multiple") [...field.options].forEach((option, index) => (option.selected = value[index] === "1"));
  else if (["radio", "checkbox"].includes(field.type)) field.checked = field.type === "radio" || value;
  else field.value = value;
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
}

/** In the order of their entry, and each looked up anew, since one input may bring up another. */
function putBack(entries) {
  for (const [key, value] of entries) {
    const group = fieldsByKey().get(key);
    if (group && read(group) !== value) write(group, value);
  }
}

/**
 * An entry is either unsent or settled. An unsent one is put back after every redraw. A settled one has been sent, or
 * is what the view shows anyway: it is kept for a reload, but only until the view shows something else.
 */
export class Draft {
  #values;
  #settled;
  // What the view last put in the inputs.
  #drawn;
  #redrawing = false;

  /** Takes what an earlier draft had `saved`. */
  constructor({ draft = [], settled = [] } = {}) {
    this.#values = new Map(draft);
    this.#settled = new Set(settled);
  }

  get saved() {
    return { draft: [...this.#values], settled: [...this.#settled] };
  }

  get unsent() {
    return [...this.#values].filter(([key]) => !this.#settled.has(key));
  }

  /** Note a change to `field`. Returns whether it was the visitor's, and not part of a redraw. */
  note(field) {
    const [key, group] = (!this.#redrawing && [...fieldsByKey()].find(([, group]) => group.includes(field))) || [];
    if (!key || this.#values.get(key) === read(group)) return false;
    this.#values.set(key, read(group));
    this.#settled[read(group) === this.#drawn?.get(key) ? "add" : "delete"](key);
    return true;
  }

  /** Note that the server has taken these entries. One that has been changed since stays unsent. */
  settle(entries) {
    for (const [key, value] of entries) if (this.#values.get(key) === value) this.#settled.add(key);
  }

  /** Let a view `draw` its inputs, and then put the unsent entries back. */
  around(draw) {
    this.#redrawing = true;
    try {
      if (!this.#drawn && this.#values.size) {
        // Only the view knows what a step uses up, so a new form is first given all that the old one held.
        draw();
        putBack(this.#values);
      }
      draw();
      this.#drawn = new Map([...fieldsByKey()].map(([key, group]) => [key, read(group)]));
      for (const [key, shown] of this.#drawn) {
        if (shown === this.#values.get(key)) this.#settled.add(key);
        else if (this.#settled.delete(key)) this.#values.delete(key);
      }
      putBack(this.unsent);
    } finally {
      this.#redrawing = false;
    }
  }
}
