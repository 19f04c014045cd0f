// A finding in full: what is odd, its plot, and its row beside similar ones.

const PRINTED_COLUMNS = 6; // Paper cannot scroll, so a row is printed this many columns at a time.
const PHONE_WIDTH = 600;

function contextTable(detail, first, count) {
  const style = (at) => `${detail.numeric[at] ? "number" : ""} ${at === detail.suspect ? "suspect" : ""}`;
  const cells = (tag, texts) => texts.map((text, at) => html(tag, style(at), text ?? "–")).slice(first, first + count);
  const row = (kind, label, texts) => html("tr", kind, html("th", { scope: "row" }, label), cells("td", texts));
  return html("table", {},
    html("thead", {}, html("tr", {}, html("th"), cells("th", detail.names))),
    html("tbody", {},
      row("own", "This row", detail.cells),
      detail.twin && row("twin", "First with its key", detail.twin),
      detail.similar.map((texts, at) => row("similar", at ? "" : "Similar", texts)),
    ),
  );
}

function rowInContext(detail) {
  const hidden = detail.hidden && html("p", "quiet", `${thousands(detail.hidden)} more columns are not shown.`);
  const context = html("div", "context", html("div", "scroll", contextTable(detail, 0, Infinity)), hidden);
  context.forPaper = () => {
    const firsts = [...detail.names.keys()].filter((at) => at % PRINTED_COLUMNS === 0);
    context.prepend(html("div", "printed", firsts.map((first) => contextTable(detail, first, PRINTED_COLUMNS))));
  };
  return context;
}

const removePrinted = () => document.querySelectorAll(".printed").forEach((each) => each.remove());
addEventListener("afterprint", removePrinted);
addEventListener("beforeprint", () => {
  removePrinted();
  document.querySelectorAll(".context").forEach((context) => context.forPaper());
});

/** The arrow leads only to what the cleaned table holds, never to a mere suggestion. */
function explanation(finding) {
  const { outcome, value, fix } = finding;
  const several = finding.cells > 1;
  const after = outcome && (outcome.value || outcome.text);
  const about = [finding.topic, finding.place, finding.key, finding.grade].filter(Boolean).join(" · ");
  const suggested = fix && fix !== (outcome?.action === "blank" ? "blank" : after);
  return html("div", {},
    html("p", "about quiet", html("span", `assessment ${finding.assessment}`, finding.assessment), " ", about),
    html("h2", {}, finding.columns || (several ? counted(finding.rows, "row") : "The row as a whole")),
    (value || after) && html("p", "change",
      html("span", "found", value),
      after && [value && html("span", "quiet", outcome.action === "several" ? " · " : " → "), html("span", "fix", after)],
    ),
    html("p", "reason", finding.reason),
    several && html("p", "range extent quiet", `One cause, in ${finding.cells > finding.rows ? `${counted(finding.cells, "cell")} of ` : ""}${counted(finding.rows, "row")}. Shown here: ${[finding.column, finding.place].filter(Boolean).join(", ")}.`),
    finding.places && html("p", "range places quiet", `At ${finding.places}.`),
    finding.alternatives.length > 0 && html("p", "range alternatives quiet", "Would fit: ", html("b", "fix", finding.alternatives.join(" or "))),
    suggested && html("p", "range suggestion quiet", "Suggested: ", html("b", "fix", fix)),
    finding.range && html("p", "range quiet", `Plausible here: ${finding.range}`),
  );
}

/** A row that is too wide goes on below, so that no number is cut. A phone scrolls it instead. */
function fitRow(scroller, detail) {
  const fits = () => scroller.scrollWidth <= scroller.clientWidth + 1;
  scroller.classList.toggle("tight", !fits());
  if (fits()) return;
  if (scroller.clientWidth < PHONE_WIDTH) {
    scroller.after(html("p", "quiet sideways", "Scroll sideways for more columns."));
    return revealSuspect(scroller);
  }
  const [label, ...widths] = [...scroller.querySelector("tr").children].map((cell) => cell.offsetWidth + 1);
  const firsts = [0];
  let used = label;
  widths.forEach((width, at) => {
    if (at && used + width > scroller.clientWidth) {
      firsts.push(at);
      used = label;
    }
    used += width;
  });
  scroller.replaceChildren(...firsts.map((first, at) => contextTable(detail, first, (firsts[at + 1] ?? Infinity) - first)));
}

/** Scrolls by whole columns, because half of a number reads as another number. */
function revealSuspect(scroller) {
  const [label, ...headers] = scroller.querySelector("tr").children;
  const suspect = headers.find((header) => header.matches(".suspect"));
  const needed = suspect ? suspect.offsetLeft + suspect.offsetWidth - scroller.clientWidth : 0;
  if (needed <= 1) return;
  const first = headers.find((header) => header.offsetLeft - label.offsetWidth >= needed) ?? suspect;
  const distance = first.offsetLeft - label.offsetWidth;
  const filler = label.parentNode.appendChild(html("th"));
  filler.style.minWidth = `${Math.max(0, distance + scroller.clientWidth - scroller.scrollWidth) + 20}px`;
  scroller.scrollLeft = distance;
}

/** Fills an element that is already on the page. */
function showCard(holder, finding, detail, backdrop) {
  const plots = [detail.picture, ...detail.series, detail.fitted, detail.plot].filter(Boolean);
  const figures = plots.map(() => html("figure", "plot"));
  holder.replaceChildren(html("article", "card", explanation(finding), html("div", {}, figures), rowInContext(detail)));
  plots.forEach((plot, at) => (PICTURES[plot.kind] ?? drawPlot)(figures[at], plot, backdrop));
  fitRow(holder.querySelector(".scroll"), detail);
}
