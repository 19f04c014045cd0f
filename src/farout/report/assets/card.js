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

/** Fills an element that is already on the page. */
function showCard(holder, finding, detail, backdrop) {
  const figure = html("figure", "plot");
  holder.replaceChildren(html("article", "card", explanation(finding), figure, rowInContext(detail)));
  if (detail.plot) drawPlot(figure, detail.plot, backdrop);
  const [scroller, cell] = [".scroll", ".own .suspect"].map((selector) => holder.querySelector(selector));
  if (cell) scroller.scrollLeft = cell.offsetLeft + cell.offsetWidth + 24 - scroller.clientWidth;
}
