// Enter in a form's box would send the whole order, with the other boxes not yet filled in.

const isUsable = (field) => !field.matches(":disabled") && field.getClientRects().length > 0;

/** In a form of several boxes, make Enter go on to the next field, and Ctrl+Enter send the order from any of them. */
export function enterMovesOn(event) {
  const { key, target, currentTarget: form } = event;
  if (key !== "Enter" || event.isComposing) return;
  const stops = [...form.querySelectorAll("input, select, textarea, .primary")].filter(isUsable);
  const boxes = stops.filter((field) => !field.matches("[type=radio], [type=checkbox], .primary"));
  const send = stops.find((field) => field.matches(".primary"));
  if (send && (event.ctrlKey || event.metaKey)) send.click();
  else if (boxes.length < 2 || !target.matches("input:not([type=radio])")) return;
  else if (target.reportValidity()) stops[stops.indexOf(target) + 1]?.focus();
  event.preventDefault();
}
