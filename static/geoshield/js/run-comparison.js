// <run-comparison src="…" again="SECONDS"> fills itself from the like element of the page at `src`, for as long as
// that has `again`: the site works out a little more of a comparison with each request.
const PAUSE_SECONDS = 0.5;
const RETRY_SECONDS = 5;
const TIMEOUT_MS = 60_000;

customElements.define("run-comparison", class extends HTMLElement {
  connectedCallback() {
    if (this.hasAttribute("again")) this.#later(Number(this.getAttribute("again")));
  }

  #later(seconds) {
    setTimeout(() => this.isConnected && (document.hidden ? this.#later(1) : this.#load()), 1000 * seconds);
  }

  async #load() {
    let page;
    try {
      const response = await fetch(this.getAttribute("src"), { signal: AbortSignal.timeout(TIMEOUT_MS) });
      if (response.status >= 500 || response.status === 429) return this.#later(RETRY_SECONDS);
      page = new DOMParser().parseFromString(await response.text(), "text/html");
    } catch {
      return this.#later(RETRY_SECONDS);
    }
    const fresh = page.querySelector("run-comparison");
    if (!fresh) return this.replaceChildren("The comparison cannot be shown any more. Reload the page to see why.");
    this.#swap(fresh);
    if (fresh.hasAttribute("again")) this.#later(Math.max(PAUSE_SECONDS, Number(fresh.getAttribute("again"))));
  }

  /** Keep what the reader has unfolded, and their focus. */
  #swap(fresh) {
    const focusable = () => [...this.querySelectorAll("a, summary, [tabindex]")];
    const focused = focusable().indexOf(document.activeElement);
    for (const { id, open } of this.querySelectorAll("details")) fresh.querySelector(`#${CSS.escape(id)}`)?.toggleAttribute("open", open);
    // The parser above runs no scripts, and so has taken these for content.
    for (const fallback of fresh.querySelectorAll("noscript")) fallback.remove();
    this.replaceChildren(...fresh.childNodes);
    focusable()[focused]?.focus({ preventScroll: true });
  }
});
