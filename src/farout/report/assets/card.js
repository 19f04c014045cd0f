// A finding in full: what is odd, its plot, and its row beside similar ones.

function rowInContext(detail) {
  const style = (at) => `${detail.numeric[at] ? "number" : ""} ${at === detail.suspect ? "suspect" : ""}`;
  const cells = (tag, texts) => texts.map((text, at) => html(tag, style(at), text ?? "–"));
  const row = (kind, label, texts) => html("tr", kind, html("th", { scope: "row" }, label), cells("td", texts));
  const table = html("table", {},
    html("thead", {}, html("tr", {}, html("th"), cells("th", detail.names))),
    html("tbody", {},
      row("own", "This row", detail.cells),
      detail.similar.map((texts, at) => row("similar", at ? "" : "Similar", texts)),
    ),
  );
  const hidden = detail.hidden && html("p", "quiet", `${thousands(detail.hidden)} more columns are not shown.`);
  return html("div", "context", html("div", "scroll", table), hidden);
}

function explanation(finding) {
  return html("div", {},
    html("p", "about quiet", html("span", `grade ${finding.grade}`, finding.grade), `${finding.topic} · ${finding.place}`),
    html("h2", {}, finding.column ?? "The row as a whole"),
    finding.value && html("p", "change",
      html("span", "found", finding.value),
      finding.fix && [html("span", "quiet", " → "), html("span", "fix", finding.fix)],
    ),
    html("p", "reason", finding.reason),
    finding.range && html("p", "range quiet", `Plausible here: ${finding.range}`),
  );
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
  const figure = html("figure", "plot");
  holder.replaceChildren(html("article", "card", explanation(finding), figure, rowInContext(detail)));
  if (detail.plot) drawPlot(figure, detail.plot, backdrop);
  revealSuspect(holder.querySelector(".scroll"));
}
