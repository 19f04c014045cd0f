// The expert's actions. They reach the server one at a time and in order, however fast they come.

const POLL_MILLISECONDS = 700;
const GONE = "farout is not answering, so nothing more can be saved. Confirmed decisions are on disk.";
const token = new URLSearchParams(location.search).get("token");

let view = { at: null, lines: [] };
let queue = Promise.resolve();
let failures = 0;
let pointed = false; // Whether the mouse was used last, and not the keyboard.

async function send(path, body) {
  const headers = { "X-Token": token, "Content-Type": "application/json" };
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await fetch(path, { headers, ...options }).catch(() => null);
  if (!response?.ok) throw new Error(response ? await response.text() : GONE);
  return response;
}

/** Runs work after all that came before. Keys typed ahead of a failure are dropped, as they were
 * meant for the findings after it. */
function inTurn(work) {
  const known = failures;
  queue = queue.then(async () => {
    if (failures !== known) return;
    try {
      await work();
    } catch (error) {
      failures += 1;
      byId("said").textContent = "";
      complain(error.message);
    }
  });
}

function filter() {
  const listed = (name) => data[name][byId(name).selectedIndex - 1]?.[0] ?? null;
  const [state, grade] = ["state", "grade"].map((name) => byId(name).value || null);
  return { topic: listed("topic"), column: listed("column"), state, grade, search: byId("search").value };
}

async function ask(path, body, wanted = filter()) {
  view = await (await send(path, { filter: wanted, ...body })).json();
  if (view.said) byId("said").textContent = `${view.said} Saved.`;
  complain("");
  show(view);
}

/** Empties the fields, whose text belongs to one finding, and gives what they held. */
function takeFields(...ids) {
  return ids.map((id) => {
    const { value } = byId(id);
    byId(id).value = "";
    byId(id).blur();
    return value;
  });
}

function go(where) {
  takeFields("value", "note");
  inTurn(() => ask("/view", where()));
}

const move = (step) => go(() => ({ at: view.at, step }));

function decide(action) {
  const [value, note] = takeFields("value", "note");
  inTurn(async () => {
    if (view.at === null) return;
    try {
      await ask("/decide", { at: view.at, action, value, note });
    } catch (error) {
      [byId("value").value, byId("note").value] = [value, note];
      if (action === "set") byId("value").focus();
      throw error;
    }
  });
}

/** An action that may take a while, chosen in a dialog. */
function atLength(dialog, doing, work) {
  byId(dialog).close();
  inTurn(() => {
    byId("said").textContent = doing;
    return work();
  });
}

function decideAll(action) {
  const [[note], wanted] = [takeFields("bulk-note"), filter()];
  atLength("bulk", "Saving…", () => ask("/decide", { all: true, action, note }, wanted));
}

function openBulk() {
  const chosen = ["topic", "column", "grade"].filter((id) => byId(id).selectedIndex);
  const scope = chosen.map((id) => byId(id).selectedOptions[0].text.replace(/ \([\d,]+\)$/, ""));
  if (byId("search").value) scope.push(`“${byId("search").value}”`);
  byId("bulk-scope").textContent = scope.length ? `Filter: ${scope.join(", ")}.` : "No filter is set.";
  byId("bulk").showModal();
}

async function save() {
  byId("said").textContent = (await (await send("/export", {})).json()).said;
}

async function download() {
  const response = await send("/download", {});
  const disposition = response.headers.get("Content-Disposition");
  const encoded = /filename\*=UTF-8''(.*)/.exec(disposition)?.[1];
  const name = encoded ? decodeURIComponent(encoded) : /filename="?([^"]*)/.exec(disposition)[1];
  const href = URL.createObjectURL(await response.blob());
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60e3);
  byId("said").textContent = `Downloaded ${name}.`;
}

/** Picks up what other tabs have decided. */
async function poll() {
  try {
    const { revision } = await (await send("/revision")).json();
    if (byId("trouble").textContent === GONE) complain("");
    if (revision !== view.revision) {
      inTurn(() => revision !== view.revision && ask("/view", { at: view.at }));
    }
  } catch (error) {
    complain(error.message);
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

function onKey(event) {
  const { key, target } = event;
  if (event.altKey || event.isComposing) return;
  pointed = false;
  if (target.matches("input, select")) {
    if (key === "Enter" && target.id === "value") decide("set");
    else if (key === "Enter" || key === "Escape") target.blur();
    return;
  }
  const dialog = document.querySelector("dialog[open]");
  const step = { ArrowDown: 1, ArrowUp: -1, PageDown: data.page, PageUp: -data.page }[key];
  const modified = event.ctrlKey || event.metaKey;
  const letter = modified ? { z: "u" }[key] : key.toLowerCase();
  const controls = [...document.querySelectorAll("[data-key]")];
  const control = controls.find((each) => each.dataset.key === letter && each.closest("dialog") === dialog);
  if (step && !dialog && !modified) move(step);
  else if (!control) return;
  // The screen may be a step behind the keys, so the server says what is possible. A held key
  // must not decide on findings that nobody saw.
  else if (!event.repeat) control.matches("input") ? control.focus() : control.onclick();
  event.preventDefault();
}

for (const name of ["topic", "column"]) {
  byId(name).append(...data[name].map(([, label, count]) => new Option(`${label} (${thousands(count)})`)));
}
for (const button of document.querySelectorAll("[data-action]")) {
  button.onclick = () => (button.closest("dialog") ? decideAll : decide)(button.dataset.action);
}
for (const button of document.querySelectorAll("[data-close]")) {
  button.onclick = () => button.closest("dialog").close();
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
byId("undo").onclick = () => inTurn(() => ask("/undo", {}));
byId("open-bulk").onclick = openBulk;
byId("open-export").onclick = () => byId("export").showModal();
byId("save").onclick = () => atLength("export", "Writing…", save);
byId("download").onclick = () => atLength("export", "Writing…", download);
document.onkeydown = onKey;
window.onresize = () => showFinding(view);

go(() => ({}));
setTimeout(poll, POLL_MILLISECONDS);
