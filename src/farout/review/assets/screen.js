// Draws the view that the server sent. The page keeps no decisions of its own.

const LISTED = ["assessment", "topic", "column"]; // The filters whose options come from the server.
let choices = {};
let openEvent = null; // The event that is listed row by row.

const currentLine = (view) => view.lines.find((line) => line.at === view.at);

function decided({ action, value }) {
  const set = value ? `changed to ${value}` : "changed";
  return { keep: "kept", confirm: "confirmed", set, blank: "blanked", drop: "row dropped", mixed: "in several ways" }[action];
}

/** In a few words, what the export does with a line. */
function fate({ outcome, decision, waiting }) {
  if (decision && waiting) return `${thousands(waiting)} undecided`;
  if (outcome?.because) return `by rule: ${outcome.text}`;
  return outcome ? `✓ ${outcome.text}` : decision && `✓ ${decided(decision)}`;
}

function fateInFull({ outcome, decision, waiting, cells }) {
  const said = [];
  if (decision && waiting) said.push(`${thousands(waiting)} of its ${thousands(cells)} findings ${waiting > 1 ? "are" : "is"} undecided, and your next decision is on ${waiting > 1 ? "those" : "that"}.`);
  if (decision) said.push(`Decided${waiting ? " so far" : ""}: ${decided(decision)}.`, decision.note && `Note: ${decision.note}`);
  if (outcome?.because) {
    const way = decision ? `Decide on ${outcome.because} to spare it.` : "A decision on that column's finding overrules it.";
    said.push(`In the export, by the rule for ${outcome.because}: ${outcome.text}.`, way);
  } else if (outcome && cells > 1) {
    said.push(`In the export: ${outcome.text}.`);
  } else if (outcome && outcome.action !== decision?.action) {
    said.push(`In the export, by a decision on another finding: ${outcome.text}.`);
  }
  return said.filter(Boolean).join(" ");
}

function listItem(line, view) {
  const attributes = { "data-at": line.at, class: line.decided ? "decided" : "" };
  if (line.at === view.at) attributes["aria-current"] = true;
  const words = fate(line);
  return html("li", attributes,
    html("span", "name", line.columns || (line.rows > 1 ? "Whole rows" : "Whole row")),
    html("span", "number found", line.value),
    html("span", `small quiet ${words ? "" : "wide"}`, [view.reordered && data.sections[line.assessment].title, line.rows > 1 && counted(line.rows, "row"), line.place, line.key, !words && line.topic].filter(Boolean).join(" · ")),
    words && html("span", `small number fate ${line.outcome?.because ? "ruled" : "fix"}`, words),
  );
}

function showList(view) {
  const list = byId("list");
  list.replaceChildren(...view.lines.map((line, at) => {
    const item = listItem(line, view);
    if (!view.reordered && line.assessment !== view.lines[at - 1]?.assessment) item.dataset.heading = data.sections[line.assessment].title;
    return item;
  }));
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
    : `${thousands(view.listed)} listed`;
  Object.assign(byId("earlier"), { hidden: !paged, disabled: !view.first });
  Object.assign(byId("later"), { hidden: !paged, disabled: last === view.listed });
}

const ADVICE = {
  wrong: "Accept the suggestion, or type the true value.",
  suspect: "Check it against its source before you change it.",
  extreme: "Keep it unless you know better. Decide all can save that as a rule.",
  decided: "Reopen withdraws it.",
  queued: "Confirm it if it is a true anomaly, and keep it if it is fine.",
};

function adviceOn(line) {
  if (line.assessment !== "wrong" || line.fix) return ADVICE[line.assessment];
  return line.column ? "Type the true value, or blank the cell." : "Mend the row at its source, or drop it.";
}

function showFinding(view) {
  const line = currentLine(view);
  for (const part of document.querySelectorAll(".of-finding")) part.hidden = !line;
  byId("decision").hidden = !line || !fateInFull(line);
  if (!line) return;
  showCard(byId("card"), line, view.detail, view.backdrop);
  const meaning = `${data.sections[line.assessment].meaning} ${adviceOn(line)}`;
  byId("card").querySelector(".about").after(html("p", "meaning quiet", meaning), view.why ? html("p", "why", view.why) : "");
  byId("decision").firstChild.textContent = fateInFull(line);
  byId("decision").lastChild.hidden = !line.decision;
  byId("decision").classList.toggle("ruled", Boolean(line.outcome?.because));
  byId("drop").textContent = line.rows === 1 ? "Drop row" : line.decision && line.waiting ? "Drop the rest" : `Drop ${thousands(line.rows)} rows`;
  byId("positions").hidden = !/position \d+$/.test(line.place);
}

function standing(view) {
  if (currentLine(view)?.assessment === "queued") return "";
  if (!view.total) return "No row needs a look.";
  if (view.decided === view.total) return "Every finding is decided. Export the cleaned table when you are ready.";
  if (view.undecided_here || (view.listed && !view.decided_here)) return "";
  return view.decided_here ? "Everything under this filter is decided." : "No finding passes this filter.";
}

function notice(name, count, text) {
  const holder = byId(`${name}-notice`);
  holder.hidden = !count;
  holder.firstChild.textContent = text;
}

function staleWords({ column, decision, row, change }) {
  return `${[column, decided(decision)].filter(Boolean).join(" ")}, in the row with ${row}${change && `, where ${change}`}${decision.note && `. Note: ${decision.note}`}`;
}

function showNotices({ ruled, unraised, partly, stale, stale_count }) {
  notice("partly", partly, `${counted(partly, "event")} ${partly > 1 ? "are" : "is"} only partly decided. The export applies no decision to the rest.`);
  notice("ruled", ruled, `The export treats ${counted(ruled, "undecided finding")} by the rules.`);
  notice("unraised", unraised, `The export also applies ${counted(unraised, "earlier decision")} on what this scan does not raise.`);
  const first = stale_count ? `${stale_count > 1 ? " The first" : " It is"}: ${staleWords(stale[0])}.` : "";
  notice("stale", stale_count, `${counted(stale_count, "decision")} not applied, because the row has changed, is gone or is no longer the only match.${first}`);
  byId("stale-list").replaceChildren(...stale.map((each) =>
    html("li", {}, html("span", {}, staleWords(each)), html("button", { "data-stale": each.number }, "Withdraw"))));
  byId("withdraw-all").textContent = `Withdraw all ${thousands(stale_count)}`;
  if (!stale_count) byId("stale").close();
}

function clearFilters() {
  openEvent = null;
  for (const control of byId("filters").querySelectorAll("input, select")) control.value = "";
}

function showChoices(view) {
  choices = view.choices;
  clearFilters();
  for (const name of LISTED) {
    const options = choices[name].map(([key, label, count]) => new Option(`${label} (${thousands(count)})`, key));
    byId(name).replaceChildren(byId(name).options[0], ...options);
  }
  const { questions } = view;
  notice("questions", questions.length, questions.length === 1 ? questions[0] : `${questions.length} columns have a value that may stand for missing.`);
  const answer = (at, value, label) => data.takes_rules && html("label", {}, html("input", { type: "radio", name: at, value }), label);
  byId("asked").replaceChildren(...questions.map((text, at) =>
    html("li", {}, html("span", {}, text), answer(at, "yes", "Yes"), answer(at, "no", "No"))));
}

/** How the latest answers went, and the offer to decide on the rest of their kind. */
function showLearning({ recent, alike, can_explore, decided, total }) {
  byId("explore").hidden = !can_explore || decided < total;
  byId("yield").hidden = recent.length < 2;
  byId("answers").replaceChildren(...recent.map((yes) => html("i", yes ? "yes" : "")));
  byId("yield").lastChild.textContent = `Anomalies in your last ${recent.length} answers: ${recent.filter(Boolean).length}`;
  notice("alike", alike, alike && `${thousands(alike.count)} more ${alike.count > 1 ? "are" : "is"} like the last few that you ${alike.anomalous ? "confirmed or changed" : "kept"}.`);
}

function show(view) {
  showLearning(view);
  byId("progress").textContent = `${thousands(view.decided)} of ${thousands(view.total)} decided`;
  Object.assign(byId("bar"), { max: view.total || 1, value: view.decided });
  byId("undo").disabled = !view.can_undo;
  byId("redo").disabled = !view.can_redo;
  byId("within").hidden = !openEvent;
  byId("within").firstChild.textContent = openEvent ? `${openEvent.topic}, one by one` : "";
  byId("done").firstChild.textContent = standing(view);
  byId("done").hidden = !standing(view);
  if (!isOutOfDate("bulk")) byId("bulk-title").textContent = `Decide ${counted(view.undecided_here, "undecided finding")} at once`;
  byId("bulk-reopen").textContent = `Reopen the ${thousands(view.decided_here)} decided`;
  byId("bulk-reopen").parentNode.hidden = !view.decided_here;
  showNotices(view);
  showFinding(view);
  showList(view);
}

function tell(message) {
  byId("said").textContent = message;
}

/** In an open dialog if there is one, since that covers the page. */
function complain(message) {
  const trouble = byId("trouble");
  (document.querySelector("dialog[open]") ?? document.body).append(trouble);
  trouble.textContent = message;
  trouble.hidden = !message;
}
