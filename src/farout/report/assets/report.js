// Sorting, filtering and opening the findings, which are all in the document without this script.

const FOLDED = 8; // Findings listed under a cause until more are asked for.

function entryOf(body) {
  const finding = JSON.parse(body.dataset.finding);
  const fate = body.querySelector(".outcome")?.textContent;
  const { place, key, columns, value, fix, range, grade, assessment, topic, reason } = finding;
  const words = [place, key, columns, value, fix, range, grade, assessment, topic, reason, fate];
  return { ...finding, body, fate, text: [...words, ...data.details[finding.at].cells].join("\n").toLowerCase() };
}

const topics = [...document.querySelectorAll(".topic")].map((section) => ({
  section,
  unfolded: false,
  entries: [...section.querySelectorAll("tbody")].map(entryOf),
}));
const entries = topics.flatMap((topic) => topic.entries);

function toggle(entry) {
  const opened = entry.body.querySelector(".opened");
  entry.body.querySelector("button").setAttribute("aria-expanded", !opened);
  if (opened) return opened.remove();
  const holder = html("td", { colspan: entry.body.rows[0].cells.length });
  entry.body.append(html("tr", "opened", holder));
  showCard(holder, entry, data.details[entry.at], data.backdrop);
}

/** The first few, and the first in each of a few columns. */
function folded(matching) {
  const firsts = matching.filter((entry) => entry === matching.find(({ column }) => column === entry.column));
  return [...matching.slice(0, FOLDED), ...firsts.slice(0, 2 * FOLDED)];
}

/** What is folded or filtered away is hidden from the screen only, so that all of it is printed. */
function refresh() {
  const [search, column, grade, fate] = ["search", "column", "grade", "fate"].map((id) => byId(id).value);
  const matches = (entry) =>
    (!column || entry.column === column) &&
    (!grade || entry.grade === grade) &&
    (!fate || fate === (entry.outcome ? "treated" : "left")) &&
    search.toLowerCase().split(/\s+/).every((word) => entry.text.includes(word));
  const filtered = Boolean(search.trim() || column || grade || fate);
  const recount = (label, among) => {
    label.dataset.all ??= label.textContent;
    label.textContent = filtered ? `${thousands(among.filter(matches).length)} of ${label.dataset.all.split(" of ").at(-1)}` : label.dataset.all;
  };
  for (const { section, entries, unfolded } of topics) {
    const matching = entries.filter(matches);
    const shown = new Set(unfolded || matching.length <= FOLDED + 2 ? matching : folded(matching));
    for (const entry of entries) entry.body.classList.toggle("away", !shown.has(entry));
    const more = section.querySelector(".more");
    more.textContent = `Show ${matching.length - shown.size} more`;
    more.hidden = matching.length === shown.size;
    section.classList.toggle("away", !matching.length);
    recount(section.querySelector(".count"), entries);
  }
  for (const section of document.querySelectorAll(".assessed")) {
    section.classList.toggle("away", !section.querySelector(".topic:not(.away)"));
    const own = entries.filter((entry) => entry.assessment === section.id);
    document.querySelectorAll(`#${section.id} > h3 .count, .tiles [href="#${section.id}"] .count`).forEach((label) => recount(label, own));
  }
  byId("nothing").hidden = Boolean(document.querySelector(".topic:not(.away)"));
}

function sortBy(key, descending) {
  const compare = ({ [key]: a }, { [key]: b }) =>
    typeof (a ?? b) === "number" ? (a ?? 0) - (b ?? 0) : (a ?? "").localeCompare(b ?? "");
  for (const { section, entries } of topics) {
    entries.sort((a, b) => (descending ? compare(b, a) : compare(a, b)) || a.rank - b.rank);
    section.querySelector("table").append(...entries.map((entry) => entry.body));
  }
  for (const header of document.querySelectorAll("[data-sort]")) {
    header.ariaSort = header.dataset.sort !== key ? null : descending ? "descending" : "ascending";
  }
  refresh();
}

/** Widens the columns of values and names to their longest, so that neither is broken in two. */
function fitColumns() {
  for (const [key, text, most] of [["number", "value", 24], ["column", "column", 30]]) {
    const longest = Math.min(Math.max(9, ...entries.map((entry) => entry[text]?.length ?? 0)), most);
    document.querySelector("main").style.setProperty(`--${key}`, `${longest * 9.4 + 26}px`);
  }
}

function enliven() {
  fitColumns();
  const asButton = (cell, attributes) => cell.append(html("button", attributes, ...cell.childNodes));
  for (const entry of entries) {
    asButton(entry.body.querySelector(".place > span"), { "aria-expanded": false });
    entry.body.querySelector(".summary").onclick = () => toggle(entry);
  }
  for (const header of document.querySelectorAll("[data-sort]")) {
    asButton(header, {});
    header.onclick = () => sortBy(header.dataset.sort, header.ariaSort === "ascending");
  }
  for (const topic of topics) {
    topic.section.querySelector(".more").onclick = () => {
      topic.unfolded = true;
      refresh();
    };
  }
  const columns = new Set(entries.map((entry) => entry.column).filter(Boolean));
  byId("column").append(...[...columns].sort().map((name) => new Option(name, name)));
  byId("filters").oninput = refresh;
  byId("filters").hidden = entries.length < 2;
  addEventListener("pageshow", refresh); // After Back, a browser may refill the filters.
  refresh();
  toggle(entries[0]);
}

if (entries.length) enliven();
