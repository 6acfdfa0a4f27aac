// Shows a round's times in the reader's zone. Without this script the form is in UTC.
const field = document.querySelector("input[name=zone]");
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;

// A form that came back with errors already names its zone, and holds the times as they were typed.
if (!field.value && zone) {
  for (const input of field.form.querySelectorAll("input[type=datetime-local]")) {
    if (!input.defaultValue) continue;
    const instant = new Date(`${input.defaultValue}Z`);
    // On a slow network the reader may have typed here before this script came.
    if (new Date(`${input.value}Z`).getTime() !== instant.getTime()) continue;
    input.value = new Date(instant - instant.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
  }
  field.value = zone;
}
document.getElementById("zone-name").textContent = field.value || "UTC";

// The server may not know the zone's name, so each time is also sent as the instant that the browser takes it for.
field.form.addEventListener("submit", () => {
  const typed = [...field.form.querySelectorAll("input[type=datetime-local]")].filter((input) => input.value);
  const instants = Object.fromEntries(typed.map((input) => [input.name, new Date(input.value)]));
  field.form.elements.in_utc.value = field.value === zone ? JSON.stringify(instants) : "";
});
