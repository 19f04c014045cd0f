// Pictures of single causes: the digits of a typo, and the two sides of a change of scale.

function drawDigits(figure, { rows }) {
  const boxes = (text, style) => [...text].map((digit) => html("b", style, digit));
  const row = ([before, differing, after], at) => html("div", "digits",
    html("span", "quiet", at ? "would fit" : "written"),
    boxes(before, ""),
    differing ? boxes(differing, at ? "fix" : "found") : html("b", "gap", " "),
    boxes(after, ""),
  );
  figure.replaceChildren(...rows.map(row));
}

function drawScales(figure, { own, others, powers: [low, high], sides, by, caption }) {
  const width = figure.clientWidth;
  const x = (log) => 24 + ((log - low) / (high - low)) * (width - 48);
  const strip = (logs, level) => logs.map((log, at) => [x(log), level + ((at * 0.618) % 1) * 16 - 8]);
  const [from, to] = [own, others].map((logs) => x(logs[logs.length >> 1]));
  const every = Math.ceil(((high - low) * 80) / width);
  const powers = Array.from({ length: high - low + 1 }, (_, at) => low + at).filter((power) => power % every === 0);
  const found = dots(strip(own, 32));
  found.classList.add("found");
  const marks = [
    ...powers.flatMap((power) => [
      svg("path", { class: "rule", d: `M${x(power)} 18V112` }),
      words(x(power), 126, "middle", brief(Number(`1e${power}`), 1)),
    ]),
    found,
    dots(strip(others, 94)),
    svg("path", { class: "move", d: `M${from} 44V63H${to}V82` }),
    words((from + to) / 2, 58, "middle", by, "label fix"),
    words(0, 12, "start", sides[0], "label found"),
    words(0, 80, "start", sides[1], "label"),
  ];
  figure.replaceChildren(
    svg("svg", { viewBox: `0 0 ${width} 132`, role: "img", "aria-label": caption }, marks),
    html("figcaption", {}, caption),
  );
}

const PICTURES = { digits: drawDigits, scales: drawScales };
