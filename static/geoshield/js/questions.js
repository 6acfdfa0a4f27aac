// Previews a file of questions without leaving the page, since a browser forgets the chosen file when it does.
const form = document.getElementById("questions");
const preview = document.getElementById("preview");
const NO_ANSWER = "The site did not answer. Try again.";
let pending;

async function post(url, body, signal) {
  const reply = await fetch(url, { method: "POST", body, signal });
  if (!reply.ok) throw new Error(reply.statusText);
  return reply;
}

form.addEventListener("submit", async (event) => {
  if (event.submitter?.value !== "preview") return;
  event.preventDefault();
  pending?.abort();
  pending = new AbortController();
  preview.textContent = "Reading the file…";
  try {
    const reply = await post(location.href, new FormData(form, event.submitter), pending.signal);
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    preview.replaceChildren(...page.getElementById("preview").children);
    preview.focus();
  } catch (error) {
    if (error.name !== "AbortError") preview.textContent = `${NO_ANSWER} If you have changed the file, choose it again.`;
  }
});

preview.addEventListener("submit", async (event) => {
  event.preventDefault();
  const output = event.target.querySelector("output");
  try {
    output.textContent = (await (await post(event.target.action, new FormData(event.target))).json()).verdict;
  } catch {
    output.textContent = NO_ANSWER;
  }
});
