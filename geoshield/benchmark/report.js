// A worst episode gets its replay when it is first opened. The player is in the file once, for all of them.
const player = document.getElementById("player").innerHTML;
for (const episode of document.querySelectorAll("details:has(> template)")) {
  episode.addEventListener("toggle", () => {
    const frame = document.createElement("iframe");
    frame.title = `Replay of ${episode.querySelector("summary").textContent}`;
    frame.sandbox = "allow-scripts";
    frame.srcdoc = `<!doctype html><html lang="en">${player}<title>Replay</title>${episode.querySelector("template").innerHTML}`;
    episode.append(frame);
  }, { once: true });
}
