// Takes a file that is dropped anywhere on the page, and sends the upload form from here, so that it can show
// progress and keep the chosen file when the network or the site refuses it.
const form = document.querySelector("#upload form");
const input = form.elements.file;
const status = form.querySelector("[data-status]");

function tell(text, kind = "") {
  status.className = `notice ${kind}`;
  status.textContent = text;
  status.hidden = !text;
}

function setBusy(busy) {
  for (const button of form.querySelectorAll("button")) button.disabled = busy;
}

function refusalIn(request) {
  const page = new DOMParser().parseFromString(request.responseText, "text/html");
  const errors = [...page.querySelectorAll("#upload .errorlist, #upload .notice.error")];
  return errors.map((error) => error.textContent.trim()).join(" ");
}

function settle(request) {
  const refusal = refusalIn(request);
  if (request.status === 200 && !refusal) return location.assign(request.responseURL);
  if (refusal) tell(refusal, "error");
  else if (request.status === 0) tell("The connection was lost. Send it again: it will count only once.", "warning");
  else if (request.status === 202) tell("The site is still reading this upload. Send it again in a moment to see its check.");
  else tell(`The site did not take the upload (HTTP ${request.status}). Reload the page and try again.`, "error");
  setBusy(false);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const limit = Number(input.dataset.limit);
  if (input.files[0].size > limit) return tell(`This file is over the limit of ${limit / 2 ** 20} MiB.`, "error");
  const fields = new FormData(form, event.submitter);
  const request = new XMLHttpRequest();
  request.upload.addEventListener("progress", ({ loaded, total }) => {
    tell(loaded < total ? `Sending: ${Math.floor((100 * loaded) / total)}%` : "The site is reading the upload.");
  });
  request.addEventListener("loadend", () => settle(request));
  setBusy(true);
  tell("Sending.");
  request.open("POST", form.action);
  request.send(fields);
});

document.addEventListener("dragover", (event) => {
  if (event.dataTransfer.types.includes("Files")) event.preventDefault();
});
document.addEventListener("drop", (event) => {
  const { files, items } = event.dataTransfer;
  if (!files.length) return;
  event.preventDefault();
  if (files.length > 1 || items[0].webkitGetAsEntry()?.isDirectory) {
    tell("Drop one archive or one file. Zip a folder first, or send it with geoshield submit --upload.", "warning");
  } else {
    input.files = files;
    tell(`${files[0].name} is ready to upload.`, "success");
  }
  status.scrollIntoView({ block: "center" });
});
// The Back button may restore the page as it was while it was sending.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  setBusy(false);
  tell("");
});
