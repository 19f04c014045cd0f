// Sorting, filtering and opening the findings, which are all in the document without this script.

const FOLDED = 8; // Findings listed under a cause until more are asked for.

const topics = [...document.querySelectorAll(".topic")].map((section) => ({
  section,
  unfolded: false,
  entries: [...section.querySelectorAll("tbody")].map((body) => ({ body, ...JSON.parse(body.dataset.finding) })),
}));
const entries = topics.flatMap((topic) => topic.entries);

function toggle(entry) {
  const opened = entry.body.querySelector(".opened");
  entry.body.querySelector("button").setAttribute("aria-expanded", !opened);
  if (opened) return opened.remove();
  const holder = html("td", { colspan: 5 });
  entry.body.append(html("tr", "opened", holder));
  showCard(holder, entry, data.details[entry.at], data.backdrop);
}

function refresh() {
  const [search, column, grade] = ["search", "column", "grade"].map((id) => byId(id).value);
  const matches = (entry) =>
    (!column || entry.column === column) &&
    (!grade || entry.grade === grade) &&
    [entry.place, entry.reason, entry.topic].join(" ").toLowerCase().includes(search.toLowerCase());
  for (const { section, entries, unfolded } of topics) {
    const matching = entries.filter(matches);
    const shown = new Set(unfolded || matching.length <= FOLDED + 2 ? matching : matching.slice(0, FOLDED));
    for (const entry of entries) entry.body.hidden = !shown.has(entry);
    const more = section.querySelector(".more");
    more.textContent = `Show ${matching.length - shown.size} more`;
    more.hidden = matching.length === shown.size;
    section.hidden = !matching.length;
  }
  byId("nothing").hidden = topics.some(({ section }) => !section.hidden);
}

function sortBy(key, descending) {
  const number = (text) => Number(text.replace("inf", "Infinity"));
  const compare = ({ [key]: a }, { [key]: b }) =>
    key === "value" ? number(a) - number(b) : typeof a === "number" ? a - b : (a ?? "").localeCompare(b ?? "");
  for (const { section, entries } of topics) {
    entries.sort((a, b) => (descending ? compare(b, a) : compare(a, b)) || a.at - b.at);
    section.querySelector("table").append(...entries.map((entry) => entry.body));
  }
  for (const header of document.querySelectorAll("[data-sort]")) {
    header.ariaSort = header.dataset.sort !== key ? null : descending ? "descending" : "ascending";
  }
  refresh();
}

function enliven() {
  const asButton = (cell, attributes) => cell.append(html("button", attributes, ...cell.childNodes));
  for (const entry of entries) {
    asButton(entry.body.querySelector(".place"), { "aria-expanded": false });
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
  refresh();
  toggle(entries[0]);
}

if (entries.length) enliven();
