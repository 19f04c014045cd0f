// What is typed and not yet saved. A value is saved by Save, by Enter, or by leaving its finding.
// A note on an undecided finding waits for that finding's decision.

const waitingNotes = new Map(); // By the names of their entries.
let noteFor = null; // The entry that the note in the field is for; null until the screen settles.
const edited = { note: false, other: false };

const typedValue = () => byId("value").value.trim();
const hasValue = () => view.at !== null && Boolean(typedValue() || edited.other);
const hasNote = () => edited.note && Boolean(currentLine(view)?.decision);

/** The value that a line has or would get, to offer where none is typed. */
function offered({ decision, fix, value }) {
  if (decision?.action === "set") return decision.value;
  if (decision?.action === "keep") return value;
  return decision?.action === "blank" || fix === "blank" ? "" : fix;
}

/** Puts away a note that is for another entry, and brings back the one that waits for this. */
function swapNotes(name) {
  if (edited.note && noteFor !== null && noteFor !== name) {
    if (byId("note").value) waitingNotes.set(noteFor, byId("note").value);
    edited.note = false;
  }
  if (!edited.note && waitingNotes.has(name)) {
    byId("note").value = waitingNotes.get(name);
    waitingNotes.delete(name);
    edited.note = true;
  }
  noteFor = name ?? null;
}

const allNotes = () => Object.fromEntries([...waitingNotes, ...(edited.note ? [[noteFor, byId("note").value]] : [])]);

function forgetNotes(saved) {
  for (const name of saved) waitingNotes.delete(name);
  if (saved.includes(noteFor)) edited.note = false;
}

function showEntry(answered) {
  const line = currentLine(view);
  if (answered) swapNotes(line?.name);
  if (!line) return;
  if (!edited.note) byId("note").value = line.decision?.note ?? "";
  if (!edited.other) byId("other").value = view.other ? offered(view.other) : "";
  const typed = hasValue();
  const fix = line.single ? line.fix : line.fix_all;
  byId("accept").textContent = typed ? `Save ${typedValue() || "both"}` : fix ? `Accept ${fix}` : "No suggestion";
  byId("primary").disabled = !typed && !fix;
  const alternatives = view.rescalings.length || line.rows > 1 ? view.rescalings : line.alternatives;
  byId("primary").hidden = !typed && !fix && alternatives.length > 0;
  document.querySelectorAll(".alternative").forEach((button, at) => {
    button.hidden = at >= alternatives.length;
    button.firstChild.textContent = alternatives[at] ?? "";
  });
  byId("open-event").hidden = line.single;
  byId("value").parentNode.hidden = line.rows > 1;
  byId("open-event").firstChild.textContent = line.rows > 1 ? "Row by row " : "Cell by cell ";
  byId("primary").querySelector("kbd").textContent = typed ? "Enter" : "A";
  for (const button of byId("actions").querySelectorAll("[data-action]:not(#primary)")) {
    button.disabled = typed || (button.dataset.action === "blank" && !line.editable);
  }
  byId("value").disabled = !line.editable;
  byId("pair").hidden = !view.other;
  byId("partner").textContent = view.other?.column ?? "";
  byId("save-note").hidden = typed || !hasNote();
  byId("pending").textContent = typed
    ? "Not saved yet. Enter saves it, and Esc discards it."
    : hasNote() ? "The note is not saved yet." : edited.note ? "The note will be saved with your decision." : "";
}

function discardValue() {
  byId("value").value = "";
  edited.other = false;
  showEntry();
}

function forgetValue(before) {
  if (before.at !== null && (typedValue() || edited.other)) complain("The list has changed, and the value that was typed is not saved.");
  byId("value").value = "";
  edited.other = false;
}

/** Sends a decision on the finding in view, with what is typed. If it fails, that is put back. */
function decide(action, chosen) {
  const fields = ["value", "other", "note"].map(byId);
  const [texts, was] = [fields.map((field) => field.value), { ...edited }];
  const [value, other, note] = [chosen ?? texts[0].trim(), edited.other ? texts[1] : "", edited.note ? texts[2] : null];
  if (action === "reopen" && note) waitingNotes.set(currentLine(view).name, note);
  const target = action === "set" && !value ? { at: view.other.at, value: other } : { at: view.at, value, other };
  const body = { ...target, scan: view.scan, action, note, notes: Object.fromEntries(waitingNotes) };
  for (const field of fields) field.blur();
  byId("value").value = byId("note").value = byId("pending").textContent = "";
  edited.note = edited.other = false;
  tell("Saving…");
  moving(async () => {
    try {
      await ask("/decide", body);
    } catch (error) {
      fields.forEach((field, index) => (field.value = texts[index]));
      Object.assign(edited, was);
      showEntry();
      if (action === "set") byId("value").focus();
      throw error;
    }
  });
}

function choose(action, chosen) {
  if (!screenIsSettled() || view.at === null) return;
  if (!hasValue()) decide(action, chosen);
  else if (action === "accept") decide("set");
  else complain("A value is typed. Save it, or discard it with Esc.");
}

function saveEntry() {
  if (!screenIsSettled()) return;
  if (hasValue() || hasNote()) decide(hasValue() ? "set" : "note");
  else document.activeElement.blur();
}

/** Before anything else is done. False if what is typed cannot be saved yet. */
function leaveEntry() {
  if (hasValue() || hasNote()) {
    if (!screenIsSettled()) return false;
    saveEntry();
  }
  return true;
}

for (const id of ["value", "other", "note"]) {
  byId(id).oninput = () => {
    if (id in edited) edited[id] = true;
    if (id === "note") noteFor = unanswered ? null : currentLine(view).name;
    tell("");
    showEntry();
  };
}
byId("save-note").onclick = saveEntry;
addEventListener("beforeunload", (event) => {
  if (hasValue() || edited.note || waitingNotes.size) event.preventDefault();
});
