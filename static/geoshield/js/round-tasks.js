// The round form's task sets, and its advice on the lead that the chosen tasks can detect.
const advice = document.getElementById("task-advice");
const form = advice.closest("form");
const ADVISED = /^(tasks|weights|packs):|^(episodes_per_task|accepts|kind|closes|cases|holdout)$/;
let pending;

async function refresh() {
  pending?.abort();
  pending = new AbortController();
  // Not FormData, which leaves out locked fields.
  const query = new URLSearchParams();
  for (const field of form.elements) {
    if (ADVISED.test(field.name) && field.value && (field.type !== "checkbox" || field.checked)) query.set(field.name, field.value);
  }
  try {
    const reply = await fetch(`${advice.dataset.url}?${query}`, { signal: pending.signal });
    advice.textContent = (await reply.json()).advice.join(" ");
  } catch (error) {
    if (error.name !== "AbortError") advice.textContent = "The site did not answer, so the lead that these tasks can detect is not known.";
  }
}

for (const button of form.querySelectorAll("[data-task-set]")) {
  button.hidden = false;
  button.addEventListener("click", () => {
    const chosen = button.dataset.taskSet.split(" ").map((task) => `tasks:${task}`);
    for (const box of form.querySelectorAll("[name^='tasks:']")) box.checked = chosen.includes(box.name);
    form.elements.episodes_per_task.value = button.dataset.episodes;
    refresh();
  });
}
form.addEventListener("input", (event) => ADVISED.test(event.target.name) && refresh());
// A reload restores what was typed, which the advice in the page knows nothing of.
addEventListener("pageshow", refresh);
