// Moving through the list, and the keys.

let pointed = false; // Whether the mouse was used last, and not the keyboard.

function go(where) {
  if (leaveEntry()) moving(() => ask("/view", where()));
}

function move(step) {
  const from = hasValue() ? view.at : null; // Saving a value moves on by itself.
  go(() => ({ at: from ?? view.at, step }));
}

function undo(path) {
  if (!screenIsSettled()) return;
  if (hasValue() && path === "/undo") discardValue();
  else if (leaveEntry()) moving(() => ask(path, {}));
}

/** Lists an event's findings or, given null, the events again. */
function listEvent(line) {
  if (!screenIsSettled() || !leaveEntry()) return;
  const at = line ? null : openEvent.at;
  openEvent = line;
  go(() => ({ at }));
}

function showOnly(id, value) {
  clearFilters();
  byId(id).value = value;
  go(() => ({}));
}

function onFieldKey({ key, target }) {
  const ofFinding = target.closest("#actions");
  if (key === "Escape" && ofFinding && target.id !== "note") discardValue();
  if (key === "Enter" && ofFinding) saveEntry();
  else if (key === "Enter" || key === "Escape") target.blur();
}

function onKey(event) {
  const { key, target } = event;
  if (event.altKey || event.isComposing) return;
  pointed = false;
  if (target.matches("input, select")) return onFieldKey(event);
  // A held key must not decide on findings that nobody saw.
  if (event.repeat && (key === "Enter" || key === " ")) return event.preventDefault();
  const dialog = document.querySelector("dialog[open]");
  if (!dialog && hasValue() && target === document.body && key === "Enter") return saveEntry();
  if (!dialog && key === "Escape") return discardValue();
  const step = { ArrowDown: 1, ArrowUp: -1, PageDown: data.page, PageUp: -data.page }[key];
  const modified = event.ctrlKey || event.metaKey;
  const letter = modified ? { z: "u", Z: "y", y: "y" }[key] : key.toLowerCase();
  const controls = [...document.querySelectorAll("[data-key]")].filter((each) => !each.closest("[hidden]"));
  const control = controls.find((each) => each.dataset.key === letter && each.closest("dialog") === dialog);
  if (step && !dialog && !modified) move(step);
  else if (!control) return;
  else if (!event.repeat) control.matches("input") ? control.focus() : control.onclick(event);
  event.preventDefault();
}

for (const button of document.querySelectorAll("[data-action]")) {
  const act = button.closest("dialog") ? decideAll : choose;
  // The second click of a double click would land on the next finding.
  button.onclick = ({ detail }) => detail < 2 && act(button.dataset.action, button.dataset.value);
}
byId("filters").oninput = () => go(() => ({}));
byId("filters").onchange = ({ target }) => pointed && target.matches("select") && target.blur();
byId("filters").onpointerdown = () => (pointed = true);
byId("list").onclick = ({ target }) => {
  const item = target.closest("li");
  if (item) go(() => ({ at: Number(item.dataset.at) }));
};
byId("earlier").onclick = () => move(-data.page);
byId("later").onclick = () => move(data.page);
for (const id of ["undo", "redo"]) byId(id).onclick = ({ detail }) => detail < 2 && undo(`/${id}`);
byId("open-event").onclick = () => listEvent(currentLine(view));
byId("close-event").onclick = () => listEvent(null);
byId("show-alike").onclick = () => {
  showOnly("state", "alike");
  inTurn(() => (openDialog("bulk"), describeBulk()));
};
byId("explore").onclick = () => {
  if (!screenIsSettled() || !leaveEntry()) return;
  clearFilters();
  tell("Scoring the rows…");
  moving(async () => (await ask("/explore", {}), tell("")));
};
byId("show-partly").onclick = () => showOnly("state", "partly");
byId("show-ruled").onclick = () => showOnly("state", "ruled");
byId("show-unraised").onclick = () => showOnly("assessment", "decided");
document.onkeydown = onKey;
window.onresize = () => showFinding(view);
// After Back, a browser may refill the filters, or show a page that is out of date.
addEventListener("pageshow", () => go(() => ({ at: view.at })));
setTimeout(poll, POLL_MILLISECONDS);
