// Gives each Markdown field a preview and, for organizers, a way to put a picture where the cursor is.
const { previewUrl, pictureUrl } = document.getElementById("markdown-editor").dataset;

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

async function post(url, form, name, value) {
  const body = new FormData();
  body.append(name, value);
  const headers = { "X-CSRFToken": form.elements.csrfmiddlewaretoken.value };
  const reply = await fetch(url, { method: "POST", body, headers }).catch(() => {
    throw new Error("The site cannot be reached. Your text is kept; try again.");
  });
  if (reply.redirected || reply.status === 403) throw new Error("You were signed out. Reload the page and sign in; your text is kept.");
  if (reply.status === 413) throw new Error("That file is too large.");
  if (reply.status >= 500) throw new Error("The site could not do that just now. Your text is kept; try again.");
  return reply;
}

function enhance(field) {
  const toggle = make("button", { type: "button", className: "button small", textContent: "Preview", ariaExpanded: "false" });
  const status = make("span", { className: "bad", role: "status" });
  const preview = make("div", { className: "panel markdown-preview", hidden: true });
  const bar = make("div", { className: "row" });
  let latest, timer;

  async function reporting(work) {
    status.textContent = "";
    try {
      await work();
    } catch (error) {
      status.textContent = error.message;
    }
  }

  const refresh = () => reporting(async () => {
    const text = (latest = field.value);
    const page = await (await post(previewUrl, field.form, "text", text)).text();
    // The server has cleaned this HTML, as it does for the page itself.
    if (text === latest) preview.replaceChildren(new DOMParser().parseFromString(page, "text/html").getElementById("preview"));
    preview.firstChild?.removeAttribute("id");
  });

  const insert = (file) => reporting(async () => {
    const { markdown, detail } = await (await post(pictureUrl, field.form, "file", file)).json();
    if (!markdown) throw new Error(detail);
    field.setRangeText(`\n\n${markdown}\n\n`, field.selectionEnd, field.selectionEnd, "end");
    field.focus();
    if (!preview.hidden) refresh();
  });

  toggle.addEventListener("click", ({ detail: clicks }) => {
    if (clicks > 1) return;
    preview.hidden = !preview.hidden;
    toggle.ariaExpanded = String(!preview.hidden);
    toggle.textContent = preview.hidden ? "Preview" : "Hide the preview";
    if (!preview.hidden) refresh();
  });
  field.addEventListener("input", () => {
    clearTimeout(timer);
    if (!preview.hidden) timer = setTimeout(refresh, 500);
  });
  bar.append(toggle);

  if (pictureUrl) {
    const chooser = make("input", { type: "file", accept: "image/*", hidden: true });
    const add = make("button", { type: "button", className: "button small", textContent: "Add a picture" });
    add.addEventListener("click", () => chooser.click());
    chooser.addEventListener("change", () => {
      if (chooser.files.length) insert(chooser.files[0]);
      chooser.value = "";
    });
    bar.append(add, chooser);
  }
  bar.append(status);
  field.parentElement.append(bar, preview);
}

document.querySelectorAll("textarea[data-markdown]:enabled").forEach(enhance);
