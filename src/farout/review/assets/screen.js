// Draws the view that the server sent. The page keeps no decisions of its own.

const currentLine = (view) => view.lines.find((line) => line.at === view.at);

function outcome({ action, value }) {
  return { keep: "kept", set: `changed to ${value}`, blank: "blanked", drop: "row dropped" }[action];
}

function listItem(line, view) {
  const attributes = { "data-at": line.at, class: line.decision ? "decided" : "" };
  if (line.at === view.at) attributes["aria-current"] = true;
  return html("li", attributes,
    html("span", "name", line.column ?? "Whole row"),
    html("span", "number found", line.value),
    html("span", "small quiet", line.decision ? line.place : `${line.place} · ${line.topic}`),
    line.decision && html("span", "small number fix", `✓ ${outcome(line.decision)}`),
  );
}

function showList(view) {
  const list = byId("list");
  list.replaceChildren(...view.lines.map((line) => listItem(line, view)));
  const item = list.querySelector("[aria-current]");
  if (item) {
    // Not scrollIntoView, which on a narrow screen would scroll the finding out of sight.
    const top = item.offsetTop - list.offsetTop;
    const least = top + 2 * item.offsetHeight - list.clientHeight;
    list.scrollTop = Math.min(Math.max(list.scrollTop, least), top - item.offsetHeight);
  }
  const last = view.first + view.lines.length;
  const paged = view.listed > view.lines.length;
  byId("range").textContent = paged
    ? `${thousands(view.first + 1)}–${thousands(last)} of ${thousands(view.listed)}`
    : counted(view.listed, "finding");
  Object.assign(byId("earlier"), { hidden: !paged, disabled: !view.first });
  Object.assign(byId("later"), { hidden: !paged, disabled: last === view.listed });
}

function showFinding(view) {
  const line = currentLine(view);
  byId("current").hidden = !line;
  if (!line) return;
  showCard(byId("card"), line, view.detail, view.backdrop);
  byId("decision").hidden = !line.decision;
  if (line.decision) {
    const note = line.decision.note && ` Note: ${line.decision.note}`;
    byId("decision").firstChild.textContent = `Decided: ${outcome(line.decision)}.${note}`;
  }
  byId("accept").textContent = line.fix ? `Accept ${line.fix}` : "No suggestion";
  byId("accept").parentNode.disabled = !line.fix;
  byId("value").disabled = !line.editable;
  byId("actions").querySelector("[data-action=blank]").disabled = !line.editable;
}

function standing(view) {
  if (!view.total) return "No row needs a look.";
  if (view.decided === view.total) return "Every finding is decided. Export the cleaned table when you are ready.";
  if (view.undecided_here) return "";
  return view.decided_here ? "Every finding under this filter is decided." : "No finding passes this filter.";
}

function show(view) {
  byId("progress").textContent = `${thousands(view.decided)} of ${thousands(view.total)} decided`;
  Object.assign(byId("bar"), { max: view.total || 1, value: view.decided });
  byId("undo").disabled = !view.can_undo;
  byId("done").textContent = standing(view);
  byId("done").hidden = !standing(view);
  byId("bulk-title").textContent = `Decide ${counted(view.undecided_here, "undecided finding")} at once`;
  byId("bulk-reopen").textContent = `Reopen the ${thousands(view.decided_here)} decided`;
  byId("bulk-reopen").parentNode.hidden = !view.decided_here;
  showFinding(view);
  showList(view);
}

function complain(message) {
  byId("trouble").textContent = message;
  byId("trouble").hidden = !message;
}
