"use strict";
// Users' text reaches the page only through textContent.
const PAGE = 200;
const VERDICTS = ["periodic", "drift", "noise", "constant", "too_short", "error"];
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const series = data.rows.map(([names, verdict, label, period, strength, p, points, note, shape]) => ({
  names, verdict, label, period, strength, p, points, note, shape,
  words: [...names, label, note].join(" ").toLowerCase(),
}));

const grouped = (number) => number.toLocaleString("en");
const chance = (p) => (p < 1e-99 ? "<1e-99" : p < 0.001 ? p.toExponential(0) : p.toFixed(3));

function element(tag, content, className = "") {
  const made = Object.assign(document.createElement(tag), { className });
  if (content instanceof Node) made.append(content);
  else made.textContent = content;
  return made;
}

// One cycle of a periodic series, and the whole course of any other.
function thumbnail({ shape, verdict }) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const [picture, line] = [make("svg"), make("polyline")];
  const point = (letter, i) => `${(i * 120) / (shape.length - 1)},${"z".charCodeAt() - letter.charCodeAt()}`;
  picture.setAttribute("viewBox", "-2 -2 124 29");
  line.setAttribute("points", [...shape].map(point).join(" "));
  picture.setAttribute("class", verdict);
  picture.append(line);
  return picture;
}

const columns = [
  ...data.names.map((heading, i) => ({ heading, key: (s) => s.names[i], style: "name" })),
  { heading: "verdict", key: (s) => VERDICTS.indexOf(s.verdict), show: (s) => element("span", s.verdict, `verdict ${s.verdict}`) },
  { heading: "periods", key: (s) => s.period, show: (s) => s.label, style: "periods" },
  { heading: "cycle or course", show: (s) => (s.shape ? thumbnail(s) : "") },
  { heading: "strength", key: (s) => (s.label ? s.strength : null), format: (n) => n.toFixed(2), style: "number", descends: true },
  { heading: "p-value", key: (s) => s.p, format: chance, style: "number" },
  { heading: "points", key: (s) => s.points, format: grouped, style: "number", descends: true },
  { heading: "note", key: (s) => s.note || null, style: "muted" },
];
const view = { verdict: null, column: columns[data.names.length + 3], descends: true, shown: PAGE };

function cell(column, one) {
  if (column.show) return element("td", column.show(one), column.style);
  const value = column.key(one);
  return element("td", value === null ? "" : (column.format ?? String)(value), column.style);
}

function sortBy(column) {
  view.descends = view.column === column ? !view.descends : Boolean(column.descends);
  view.column = column;
  const collator = new Intl.Collator("en", { numeric: true });
  series.sort((one, other) => {
    const [a, b] = [column.key(one), column.key(other)];
    if (a === null || b === null) return (a === null) - (b === null);
    return (typeof a === "string" ? collator.compare(a, b) : a - b) * (view.descends ? -1 : 1);
  });
  draw();
}

function status(drawn, matching) {
  const lines = [`Showing ${grouped(drawn)} of ${grouped(matching)} series.`];
  if (series.length < data.total) {
    lines.push(`This page holds only the strongest ${grouped(series.length)} of the ${grouped(data.total)} scanned.`);
  }
  if (series.length > data.thumbnails) {
    lines.push(`Pictures are drawn only for the strongest ${grouped(data.thumbnails)}.`);
  }
  return lines.join(" ");
}

function draw(shown = PAGE) {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const matches = (s) => (!view.verdict || s.verdict === view.verdict) && words.every((w) => s.words.includes(w));
  const matching = series.filter(matches);
  const rows = matching.slice(0, shown).map((one) => {
    const row = element("tr", "");
    row.append(...columns.map((column) => cell(column, one)));
    return row;
  });
  view.shown = shown;
  byId("rows").replaceChildren(...rows);
  byId("status").textContent = status(rows.length, matching.length);
  byId("more").hidden = rows.length === matching.length;
  for (const column of columns) {
    const order = view.descends ? "descending" : "ascending";
    column.header.setAttribute("aria-sort", column === view.column ? order : "none");
  }
  for (const chip of byId("verdicts").children) {
    chip.setAttribute("aria-pressed", chip.value === (view.verdict ?? ""));
  }
}

for (const column of columns) {
  const label = element(column.key ? "button" : "span", column.heading);
  if (column.key) label.onclick = () => sortBy(column);
  column.header = byId("headings").appendChild(element("th", label, column.style));
}
for (const verdict of [null, ...VERDICTS.filter((name) => data.counts[name])]) {
  const chip = element("button", `${verdict ?? "all"} ${grouped(data.counts[verdict] ?? data.total)}`);
  chip.value = verdict ?? "";
  chip.onclick = () => {
    view.verdict = verdict;
    draw();
  };
  byId("verdicts").append(chip);
}
byId("title").textContent = data.title;
byId("search").oninput = () => draw();
byId("more").onclick = () => draw(view.shown + PAGE);
draw();
