// One finding among the sampled normal rows, in its column or against a second one; or in its series.

const INSET = 10; // Pixels from the edge to a value that is off the scale.
const REACH = 2.5; // Spans of the normal rows within which a value is drawn in its place.
const FEW = 60; // Up to this many rows are single dots, not bars.
const NAMED_OFF = 3; // Up to this many readings that are off the scale get their values.
const DAY = 86400e3;
const CLOCK_STEPS = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];

function brief(value, digits = Number.isInteger(value) ? 16 : 8) {
  if (Math.abs(value) >= 1e300) return value < 0 ? "below -1e300" : "above 1e300"; // Sent clipped.
  return String(+value.toPrecision(digits));
}

function spelled(column, value, digits) {
  if (!column.timed || Math.abs(value) > 1e15) return brief(value, digits);
  const size = Math.round(Math.abs(value) * 1000) / 1000;
  const [minutes, seconds] = [Math.floor(size / 60) % 60, size % 60].map((n) => `${n < 10 ? 0 : ""}${brief(n, 5)}`);
  return `${value < 0 ? "-" : ""}${Math.floor(size / 3600)}:${minutes}:${seconds}`;
}

/** Maps values to pixels. It holds the bulk of the values, and the marks that are near them. */
function scale(values, marks, from, to) {
  const known = marks.filter((mark) => mark !== null);
  const sorted = Float64Array.from(values.length ? values : known).sort();
  const trimmed = Math.floor(sorted.length / 50);
  const [first, last] = [sorted[trimmed] ?? 0, sorted.at(-1 - trimmed) ?? 0];
  const reach = REACH * (last - first) || 1e299;
  const near = [...sorted, ...known].filter((v) => v >= first - reach && v <= last + reach);
  const [least, most] = [Math.min(first, ...near), Math.max(last, ...near)];
  const span = most - least || Math.abs(most) || 1;
  const low = least - span * (known.some((mark) => mark < least) ? 0.25 : 0.06);
  const high = most + span * (known.some((mark) => mark > most) ? 0.25 : 0.06);
  const side = (value) => (value > high) - (value < low);
  const exact = (value) => from + ((value - low) / (high - low)) * (to - from);
  const inward = Math.sign(to - from) * INSET;
  const at = (value) => [from + inward, exact(value), to - inward][side(value) + 1];
  const within = (value) => exact(Math.min(Math.max(value, low), high));
  return { low, high, least, most, side, at, within };
}

/** Round values along a scale, each with its label. */
function ticks({ low, high }, column, count) {
  const rough = (high - low) / (column.date ? count / 1.5 : count);
  const power = 10 ** Math.floor(Math.log10(rough));
  let step = power * [1, 2, 5, 10].find((times) => times * power >= rough * 0.999);
  if (column.timed && rough > 10) step = CLOCK_STEPS.find((each) => each >= rough) ?? 3600 * Math.ceil(step / 3600);
  if (column.levels.length || column.date) step = Math.max(1, step);
  const first = Math.ceil(low / step);
  const values = Array.from({ length: 24 }, (_, at) => (first + at) * step).filter((v) => v <= high);
  return values.map((value) => {
    if (column.levels.length) return [value, column.levels[value]];
    return [value, column.date ? new Date(value * DAY).toJSON()?.slice(0, 10) : spelled(column, value, 14)];
  });
}

const words = (x, y, anchor, text, style = "") =>
  svg("text", { x, y, "text-anchor": anchor, class: style }, text);

const dots = (points) =>
  svg("path", {
    class: points.length <= FEW ? "dots few" : "dots",
    d: points.map(([x, y]) => `M${x.toFixed(1)} ${y.toFixed(1)}h0`).join(""),
  });

/** The finding: a dot, or an arrowhead that points to where it lies off the scale. */
function marker(x, y, right, up) {
  if (!right && !up) return svg("circle", { class: "mark", cx: x, cy: y, r: 6 });
  const turn = right ? 90 - 90 * right : -90 * up;
  return svg("path", { class: "mark", d: "M8 0L-6 -7v14z", transform: `translate(${x} ${y}) rotate(${turn})` });
}

function baseline(x, column, frame) {
  const marks = ticks(x, column, (frame.right - frame.left) / 75);
  return [
    svg("path", { class: "rule", d: `M${frame.left} ${frame.bottom}H${frame.right}` }),
    ...marks.map(([value, text]) => words(x.at(value), frame.bottom + 15, "middle", text)),
    words((frame.left + frame.right) / 2, frame.bottom + 31, "middle", column.name),
  ];
}

/** Stacked dots for a few values, and bars for many. */
function distribution(values, x, frame) {
  const shown = values.filter((value) => !x.side(value));
  const distinct = [...new Set(shown)].sort((a, b) => a - b);
  const finest = Math.min(...distinct.slice(1).map((value, at) => value - distinct[at]));
  const rough = ((x.high - x.low) * 9) / (frame.right - frame.left);
  // A bar holds a whole number of the column's steps, or some would stand out for holding more.
  const step = finest < Infinity && finest > rough / 8 ? finest : rough;
  const width = step > 3 * rough ? rough : Math.ceil(rough / step) * step;
  const origin = distinct[0] - Math.min(step, width) / 2;
  const bins = new Map();
  for (const value of shown) {
    const at = Math.floor((value - origin) / width);
    bins.set(at, [...(bins.get(at) ?? []), value]);
  }
  const tallest = Math.max(...[...bins.values()].map((bin) => bin.length));
  const room = frame.bottom - frame.top - 34;
  if (shown.length <= FEW) {
    const rise = Math.min(10, room / tallest);
    const stacks = [...bins.values()].map((bin) => bin.map((v, at) => [x.at(v), frame.bottom - 9 - at * rise]));
    return dots(stacks.flat());
  }
  const bars = [...bins].map(([at, bin]) => {
    const [left, right] = [at, at + 1].map((edge) => x.within(origin + edge * width));
    const height = Math.max(1.5, (room * bin.length) / tallest);
    return `M${left} ${frame.bottom}v${-height}H${right - 1}v${height}z`;
  });
  return svg("path", { class: "bars", d: bars.join("") });
}

/** The plausible range's two ends in pixels: at least 3 apart, and clear of an arrowhead. */
function bandOf({ low, high, at: [value] }, along) {
  if (low === null && high === null) return null;
  const side = along.side(value);
  const from = Math.max(low ?? -Infinity, side < 0 ? along.least : -Infinity);
  const to = Math.min(high ?? Infinity, side > 0 ? along.most : Infinity);
  if (from > to) return null;
  const ends = [from, to].map(along.within).sort((a, b) => a - b);
  return ends[1] - ends[0] < 3 ? [ends[0] - 1.5, ends[1] + 1.5] : ends;
}

/** The ends of the plausible range that lie beyond where its band is drawn, each with its pixel. */
function cutEnds({ low, high, at: [value] }, along) {
  const side = along.side(value);
  const [least, most] = [side < 0 ? along.least : along.low, side > 0 ? along.most : along.high];
  const ends = [low !== null && low < least && [low, least, -1], high !== null && high > most && [high, most, 1]];
  return ends.filter(Boolean).map(([end, edge, way]) => ({ end, place: along.within(edge), way }));
}

function inColumn(plot, [column], rows, frame) {
  const [value] = plot.at;
  const values = rows.map((row) => column.values[row]);
  const crossed = plot.high !== null && value > plot.high ? plot.high : plot.low;
  const x = scale(values, [value, plot.suggestion, crossed], frame.left, frame.right);
  const band = bandOf(plot, x);
  const [at, level] = [x.at(value), frame.bottom - 9];
  const anchor = (place) => (place < frame.left + 40 ? "start" : place > frame.right - 40 ? "end" : "middle");
  const to = plot.suggestion === null ? null : x.at(plot.suggestion);
  return [
    band && svg("rect", { class: "band", x: band[0], y: frame.top, width: band[1] - band[0], height: frame.bottom - frame.top }),
    ...(band ? cutEnds(plot, x) : []).flatMap(({ end, place, way }) => [
      svg("path", { class: "cut", d: `M${place} ${frame.top}V${frame.bottom}` }),
      words(place - 4 * way, frame.top + 11, way > 0 ? "end" : "start", way > 0 ? `to ${spelled(column, end, 5)} ›` : `‹ from ${spelled(column, end, 5)}`, "label fix"),
    ]),
    distribution(values, x, frame),
    ...baseline(x, column, frame),
    to !== null && svg("path", { class: "move", d: `M${at} ${level}H${to}` }),
    to !== null && svg("circle", { class: "ring", cx: to, cy: level, r: 5 }),
    to !== null && Math.abs(to - at) > 50 && words(to, level - 13, anchor(to), spelled(column, plot.suggestion), "label fix"),
    value !== null && marker(at, level, x.side(value), 0),
    value !== null && words(at, level - 13, anchor(at), spelled(column, value), "label found"),
  ];
}

/** A vertical scale: the frame that its labels leave, and its marks. */
function upright(y, column, outer) {
  const levels = ticks(y, column, (outer.bottom - outer.top) / 34);
  const frame = { ...outer, left: 12 + 6.2 * Math.max(2, ...levels.map(([, text]) => text?.length ?? 0)) };
  const grid = levels.flatMap(([each, text]) => [
    svg("path", { class: "rule", opacity: 0.6, d: `M${frame.left} ${y.at(each)}H${frame.right}` }),
    words(frame.left - 7, y.at(each) + 4, "end", text),
  ]);
  return [frame, [...grid, words(0, frame.top + 4, "start", column.name)]];
}

function againstColumn(plot, [column, other], rows, outer) {
  const [value, along] = plot.at;
  const y = scale(rows.map((row) => column.values[row]), [value, plot.suggestion], outer.bottom, outer.top + 14);
  const [frame, grid] = upright(y, column, outer);
  const ends = other.levels.length ? [-0.5, other.levels.length - 0.5] : [];
  const x = scale(rows.map((row) => other.values[row]), [along, ...ends], frame.left, frame.right);
  const spread = (row) => (ends.length ? ((row * 0.618) % 1) * 0.4 - 0.2 : 0);
  const points = rows.map((row) => [other.values[row] + spread(row), column.values[row]]);
  const [at, level, band] = [x.at(along), y.at(value), bandOf(plot, y)];
  const [beside, anchor] = at > frame.right - 90 ? [at - 12, "end"] : [at + 12, "start"];
  const to = plot.suggestion === null ? null : y.at(plot.suggestion);
  return [
    ...grid,
    dots(points.filter(([a, b]) => !x.side(a) && !y.side(b)).map(([a, b]) => [x.at(a), y.at(b)])),
    ...baseline(x, other, frame),
    band && svg("rect", { class: "band narrow", x: at - 14, y: band[0], width: 28, height: band[1] - band[0], rx: 2 }),
    ...(band ? cutEnds(plot, y) : []).flatMap(({ end, place, way }) => [
      svg("path", { class: "cut", d: `M${at - 18} ${place}h36` }),
      words(at + (at < frame.left + 90 ? 22 : -22), place + 4, at < frame.left + 90 ? "start" : "end", `${way > 0 ? "up" : "down"} to ${spelled(column, end, 5)}`, "label fix"),
    ]),
    to !== null && svg("path", { class: "move", d: `M${at} ${level}V${to}` }),
    to !== null && svg("circle", { class: "ring", cx: at, cy: to, r: 5 }),
    to !== null && Math.abs(to - level) > 14 && words(beside, to + 4, anchor, spelled(column, plot.suggestion), "label fix"),
    value !== null && marker(at, level, y.side(value) ? 0 : x.side(along), y.side(value)),
    value !== null && words(beside, level + 4, anchor, spelled(column, value), "label found"),
  ];
}

const LETTER_WIDTH = 6.8; // In pixels, of an axis label, with a little to spare.

/** Without each label that would overlap an earlier one. `span` gives a label's left and right. */
function apart(labels, span) {
  const kept = [];
  for (const label of labels) {
    const [left, right] = span(label);
    if (kept.map(span).every(([from, to]) => right < from || to < left)) kept.push(label);
  }
  return kept;
}

function inSeries({ series, column, steps }, outer) {
  const { time, value, expected, low, high, own, run, breaks, skips, stamps } = series;
  const others = [...value.filter((_, at) => at !== own), ...low, ...high].filter((each) => each !== null);
  const y = scale(others, [value[own], expected[own], steps ? 0 : null, Math.min(...others), Math.max(...others)].map((each) => (isFinite(each) ? each : null)), outer.bottom, outer.top + 14);
  const [frame, grid] = upright(y, column, outer);
  const x = (at) => frame.left + INSET + (time[at] / (time.at(-1) || 1)) * (frame.right - frame.left - 2 * INSET);
  const point = (values, place) => (at) => `${x(at).toFixed(1)} ${place(values[at]).toFixed(1)}`;
  const stretches = (values) => {
    const found = [[]];
    values.forEach((each, at) => {
      if (each === null || breaks.includes(at)) found.push([]);
      if (each !== null) found.at(-1).push(at);
    });
    return found.filter((stretch) => stretch.length);
  };
  const line = (values) => stretches(values).map((each) => `M${each.map(point(values, y.at)).join("L")}h0`).join("");
  const around = (at, values) => `M${x(at) - 5} ${y.within(values[0][at])}h10V${y.within(values[1][at])}h-10z`;
  const band = stretches(low).map((each) => each.length === 1 ? around(each[0], [low, high]) :
    `M${each.map(point(low, y.within)).join("L")}L${each.reverse().map(point(high, y.within)).join("L")}z`).join("");
  const [at, level] = [x(own), y.at(value[own])];
  const [beside, anchor] = at > frame.right - 90 ? [at - 12, "end"] : [at + 12, "start"];
  const shaded = stretches(value.map((_, at) => (run.includes(at) ? 0 : null)));
  const known = [...value.keys()].filter((each) => each !== own && value[each] !== null);
  const off = known.filter((each) => y.side(value[each]));
  const lone = stretches(value).filter((each) => each.length === 1).flat().filter((each) => each !== own && !off.includes(each));
  const pointer = (each) => `M${x(each) - 4} ${y.at(value[each])}h8l-4 ${-7 * y.side(value[each])}z`;
  const bars = (chosen) => chosen.map((each) => `M${x(each)} ${y.within(0)}V${y.at(value[each])}`).join("");
  const loneDots = dots(lone.map((each) => [x(each), y.at(value[each])]));
  loneDots.setAttribute("class", "dots lone");
  const side = (each) => (each === 0 ? "start" : time[each] === time.at(-1) ? "end" : "middle");
  const labelled = apart([stamps.at(0), ...stamps.slice(1).reverse()], ([each, text]) => {
    const width = text.length * LETTER_WIDTH;
    const left = x(each) - width * { start: 0, middle: 0.5, end: 1 }[side(each)];
    return [left, left + width];
  });
  const reach = ([each, text]) => [x(each), x(each) + 7 + text.length * LETTER_WIDTH];
  const texts = (off.length <= NAMED_OFF ? off : []).map((each) => [each, spelled(column, value[each], 5)]);
  const named = apart(texts.filter((each) => reach(each)[1] <= frame.right), reach);
  return [
    ...grid,
    ...shaded.map((each) => svg("rect", { class: "run", x: x(each[0]) - 2, width: x(each.at(-1)) - x(each[0]) + 4, y: frame.top + 14, height: frame.bottom - frame.top - 14 })),
    ...skips.map((each) => words((x(each - 1) + x(each)) / 2, frame.bottom - 6, "middle", "⋯", "skip label")),
    band && svg("path", { class: "band expected", d: band }),
    band && svg("path", { class: "course", d: line(expected) }),
    steps ? svg("path", { class: "step", d: bars(known) }) : svg("path", { class: "readings", d: line(value) }),
    steps && svg("path", { class: "step fall", d: bars([own, ...run].filter((each) => value[each] !== null)) }),
    !steps && loneDots,
    ...named.map(([each, text]) => words(x(each) + 7, y.at(value[each]) + 2, "start", text, "off-value")),
    off.length > 0 && svg("path", { class: "off", d: off.map(pointer).join("") }),
    svg("path", { class: "rule", d: `M${frame.left} ${frame.bottom}H${frame.right}` }),
    ...labelled.map(([each, text]) => words(x(each), frame.bottom + 15, side(each), text)),
    value[own] !== null && marker(at, level, 0, y.side(value[own])),
    value[own] !== null && words(beside, level + 4, anchor, spelled(column, value[own]), "label found"),
  ];
}

/** Draws into a figure that is already on the page, at the width that it has there. */
function drawPlot(figure, plot, backdrop) {
  const { columns, sampled, of } = plot.series ? { columns: [plot.column] } : backdrop[plot.behind];
  const rows = [...columns[0].values.keys()];
  const width = figure.clientWidth;
  const height = !plot.series && columns.length === 1 && rows.length <= FEW ? 130 : plot.steps ? 150 : width < 400 ? 190 : 236;
  const frame = { left: 0, right: width, top: 6, bottom: height - (plot.series ? 22 : 36) };
  const marks = plot.series ? inSeries(plot, frame) : (columns.length > 1 ? againstColumn : inColumn)(plot, columns, rows, frame);
  const label = columns.map((column) => column.name).join(" against ") + (plot.series ? " over time" : "");
  const behind = plot.series
    ? `${counted(plot.series.time.length, plot.wide ? "period" : "reading")} of its ${plot.wide ? "row" : "series"}`
    : `${sampled ? "a sample of " : ""}${counted(rows.length, of)}${plot.group === null ? "" : " of its group"}`;
  const entry = (selector, meaning, ...symbol) =>
    marks.some((mark) => mark?.matches?.(selector)) && [svg("svg", { width: 10, height: 10 }, svg(...symbol)), meaning];
  const key = [
    behind,
    entry(".run", "the run", "rect", { class: "run", width: 10, height: 10 }),
    entry(".band", plot.series ? "expected" : "plausible", "rect", { class: "band narrow", width: 10, height: 10 }),
    entry(".ring", "suggested", "circle", { class: "ring", cx: 5, cy: 5, r: 3.5 }),
    marks.some((mark) => mark?.matches?.(".skip")) && "⋯ readings left out",
    entry(".off", "readings off the scale", "path", { class: "off", d: "M1 9h8l-4 -7z" }),
    entry("path.mark", "off the scale", "path", { class: "mark", d: "M11 5L0 -1v12z" }),
  ];
  figure.replaceChildren(
    svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label }, marks),
    html("figcaption", {}, key.filter(Boolean).map((each) => html("span", {}, each))),
  );
}
