// Deciding many findings at once, saving rules, withdrawing stale decisions, and exporting.

const VALUES_ONLY_STATUS = 409;
let valuesOnly = false;
let proposed = [];
let seen = null; // The state that the open dialog is about. In any other, the server refuses it.

const isOutOfDate = (id) => byId(id).open && seen.revision !== view.revision;

function openDialog(id) {
  document.querySelector("dialog[open]")?.close();
  complain("");
  seen = { scan: view.scan, revision: view.revision };
  byId(id).showModal();
}

/** Opens a dialog once what is typed is saved, so that what the dialog says includes it. */
function openAfterEntry(id, prepare = () => {}) {
  const saving = hasValue() || hasNote();
  if (!leaveEntry()) return;
  const open = () => (openDialog(id), prepare());
  saving ? inTurn(open) : open();
}

/** A change that may take a while, chosen in a dialog. */
function changeFrom(dialog, path, body) {
  if (!screenIsSettled()) return;
  const [about, wanted] = [seen, filter()];
  byId(dialog).close();
  tell("Saving…");
  moving(() => ask(path, { ...about, ...body }, wanted));
}

function decideAll(action) {
  changeFrom("bulk", "/decide", { all: true, action, note: byId("bulk-note").value || null, notes: allNotes() });
  if (!byId("bulk").open) byId("bulk-note").value = "";
}

function describeBulk() {
  // The list is behind the filter if a typed value could not be saved when that was changed.
  if (JSON.stringify(filter()) !== listedBy) moving(() => ask("/view", {}));
  const chosen = [...LISTED, "state", "grade"].filter((id) => byId(id).selectedIndex);
  const scope = chosen.map((id) => byId(id).selectedOptions[0].text.replace(/ \([\d,]+\)$/, ""));
  if (openEvent) scope.unshift("this event");
  if (byId("search").value) scope.push(`“${byId("search").value}”`);
  byId("bulk-scope").textContent = scope.length ? `Filter: ${scope.join(", ")}.` : "No filter is set.";
}

function rangeRow(range) {
  const end = (name) => html("input", { name, value: range[name], "aria-label": `${range.label}, ${name} end`, autocomplete: "off" });
  const tick = html("input", { type: "checkbox", checked: "" });
  return html("li", {},
    html("label", {}, tick, html("span", "name", range.label)),
    html("span", "ends", "from", end("low"), "to", end("high")),
    html("span", "quiet covers", `As proposed, it covers ${counted(range.chosen, "finding")}, and no other value in this table.`),
  );
}

async function proposeRanges() {
  const { ranges, left } = await answerTo("/ranges", { ...seen, filter: filter() });
  const why = "A range would also exempt errors or ordinary values, or cannot allow them. Keep those instead.";
  proposed = ranges;
  if (!ranges.length) throw new Error(`No finding under this filter gets a range. ${why}`);
  byId("ranges-left").textContent = left ? `No range for ${counted(left, "other finding")}. ${why}` : "";
  byId("ranges").replaceChildren(...proposed.map(rangeRow));
  openDialog("fine");
}

function saveRanges() {
  if (!screenIsSettled()) return;
  const ranges = [...byId("ranges").children].flatMap((item, at) => {
    const [wanted, low, high] = item.querySelectorAll("input");
    return wanted.checked ? [{ column: proposed[at].column, low: low.value, high: high.value }] : [];
  });
  if (!ranges.length) return complain("Tick at least one range.");
  moving(async () => {
    await ask("/rule", { ...seen, ranges }); // If it is refused, the dialog stays, with what was typed.
    byId("fine").close();
  });
}

function saveAnswers() {
  const picked = [...byId("asked").querySelectorAll("input:checked")];
  if (!picked.length) return complain("Choose yes or no for at least one question.");
  changeFrom("questions", "/rule", { answers: picked.map(({ name, value }) => [Number(name), value === "yes"]) });
}

async function listRules() {
  const { rules } = await answerTo("/rules", {});
  const item = (text, at) => html("li", {}, html("span", {}, text), html("button", { "data-rule": at }, "Remove"));
  byId("rule-list").replaceChildren(...(rules.length ? rules.map(item) : [html("li", "quiet", "There are none yet.")]));
}

function withdraw({ target }) {
  if (!target.matches("[data-stale]") || !screenIsSettled()) return;
  const body = { scan: view.scan, at: view.at, stale: Number(target.dataset.stale) || null };
  moving(() => ask("/withdraw", body));
}

function offerExport(refusal = "") {
  valuesOnly = Boolean(refusal);
  byId("refusal").hidden = !valuesOnly;
  byId("refusal").firstChild.textContent = refusal;
  byId("save").firstChild.textContent = valuesOnly ? "Save values only " : "Save ";
  byId("download").firstChild.textContent = valuesOnly ? "Download values only " : "Download ";
  byId("preview").textContent = "Counting the changes…";
  inTurn(async () => (byId("preview").textContent = (await answerTo("/preview", {})).said));
}

function exportBy(write, script = false) {
  const body = { values_only: valuesOnly, script };
  byId("export").close();
  tell("Writing…");
  inTurn(async () => {
    try {
      tell(await write(body));
    } catch (error) {
      if (error.status !== VALUES_ONLY_STATUS || body.values_only) throw error;
      tell("");
      openDialog("export");
      offerExport(error.message);
    }
  });
}

const save = async (body) => (await answerTo("/save", body)).said;

async function download(body) {
  const response = await send("/download", body);
  const { files, notes } = JSON.parse(response.headers.get("X-Export"));
  const both = await response.blob();
  let start = 0;
  for (const [name, size] of files) {
    const href = URL.createObjectURL(both.slice(start, (start += size), both.type));
    html("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60e3);
  }
  const [[table], [log]] = files;
  return [`Downloaded ${table} and its change log, ${log}. Keep both: farout undo needs the log.`, ...notes].join(" ");
}

for (const button of document.querySelectorAll("[data-close]")) {
  button.onclick = () => button.closest("dialog").close();
}
byId("open-bulk").onclick = () => openAfterEntry("bulk", describeBulk);
byId("open-export").onclick = () => openAfterEntry("export", offerExport);
byId("open-questions").onclick = () => openAfterEntry("questions");
byId("open-stale").onclick = () => openAfterEntry("stale");
byId("open-fine").onclick = () => inTurn(proposeRanges);
byId("open-rules").onclick = () => openAfterEntry("rules", () => inTurn(listRules));
byId("rule-list").onclick = ({ target: { dataset } }) => dataset.rule && changeFrom("rules", "/unrule", { rule: Number(dataset.rule) });
byId("open-rules").hidden = byId("open-fine").hidden = byId("save-answers").hidden = !data.takes_rules;
byId("save-ranges").onclick = saveRanges;
byId("save-answers").onclick = saveAnswers;
byId("stale").onclick = (event) => event.detail < 2 && withdraw(event);
byId("save").onclick = () => exportBy(save);
byId("download").onclick = () => exportBy(download);
byId("save-script").onclick = () => exportBy(save, true);
byId("download-script").onclick = () => exportBy(download, true);
