// Users' text reaches the page only through textContent, and reaches plotly only through plain().
const PAGE_SIZE = 20;
const byId = (id) => document.getElementById(id);
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function bytes(base64) {
  const text = atob(base64), array = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) array[i] = text.charCodeAt(i);
  return array;
}

const unpack = (name) =>
  new Response(new Blob([bytes(byId(`data-${name}`).textContent)]).stream().pipeThrough(new DecompressionStream("deflate")));

document.head.append(element("script", { textContent: await unpack("plotly").text() }));
const about = await unpack("about").json();
const numbers = new Float32Array(await unpack("numbers").arrayBuffer());
const counts = new Uint16Array(await unpack("counts").arrayBuffer());

const { ids, samples } = about;
const { symbol, status, ...annotation } = about.text;
const numberColumn = (i) => numbers.subarray(i * ids.length, (i + 1) * ids.length);
const value = Object.fromEntries(about.numbers.map((name, i) => [name, numberColumn(i)]));

const orBlank = (format) => (x) => (Number.isNaN(x) ? "" : format(x));
const whole = orBlank((x) => Math.round(x).toLocaleString("en"));
const signed = orBlank((x) => (x > 0 ? "+" : "") + x.toFixed(2));
const rough = (x) => (Math.abs(x) >= 100 ? whole(x) : orBlank((y) => y.toFixed(1))(x));
const small = orBlank((x) => (x < 1e-30 ? "<1e-30" : x < 0.001 ? x.toExponential(1) : x.toPrecision(2)));

// Charts

function plot(id, figure, describe = { genes: (row) => symbol[row], samples: (row) => samples[row] }) {
  for (const trace of figure.data) trace.text = trace.customdata?.map((row) => plain(describe[trace.meta](row)));
  const layout = {
    height: 400, margin: { l: 55, r: 30, t: 35, b: 45 }, hovermode: "closest", modebar: { orientation: "v" },
    font: { family: "system-ui, sans-serif", size: 12, color: "#22262b" }, ...figure.layout,
  };
  const config = { responsive: true, displaylogo: false, modeBarButtons: [["toImage", "resetScale2d"]],
    toImageButtonOptions: { format: "svg", filename: id } };
  return Plotly.newPlot(id, figure.data, layout, config);
}

function plotCounts(row) {
  const steps = counts.subarray(row * samples.length, (row + 1) * samples.length);
  byId("gene-counts").hidden = !steps.length;
  byId("no-counts").hidden = steps.length > 0;
  if (!steps.length) return;
  const heights = Array.from(steps, (step) => Math.exp(step / about.countSteps));
  const { data, layout } = structuredClone(about.countFigure);
  for (const trace of data) {
    trace.y = Array.from(new Float32Array(bytes(trace.y.bdata).buffer), (number) => heights[number - 1] ?? null);
  }
  const spread = Math.max(...heights) / Math.min(...heights);
  Object.assign(layout.yaxis, { autorange: true, range: undefined, dtick: spread > 200 ? 1 : spread > 6 ? "D2" : undefined });
  const count = (sample) => Number((heights[sample] - 1).toPrecision(3)).toLocaleString("en");
  plot("gene-counts", { data, layout: { ...layout, height: 330 } }, { samples: (i) => `${samples[i]}: ${count(i)}` });
}

// The table and the chosen gene

const columns = [
  { name: "Rank", values: value.rank, format: whole },
  { name: "Gene", values: symbol },
  { name: "log2 FC", values: value.log2_fc, format: signed, largestFirst: true },
  { name: "log BF", values: value.log_bf, format: rough, largestFirst: true },
  { name: "q-value", values: value.qvalue, format: small },
  { name: "Mean count", values: value.mean_count, format: rough, largestFirst: true },
  { name: "Status", values: status },
];
const searchable = ids.map((id, row) =>
  [id, symbol[row], ...Object.values(annotation).map((values) => values[row])].join("\n").toLowerCase());
const view = { rows: [], first: 0, column: columns[0], direction: 1, chosen: 0 };

function choose(row) {
  view.chosen = row;
  const interval = `${signed(value.log2_fc_low[row])} to ${signed(value.log2_fc_high[row])}`;
  const tested = !Number.isNaN(value.log_bf[row]);
  const facts = [
    ["Id", ids[row] === symbol[row] ? "" : ids[row]],
    ["Call", !tested ? "not tested" : value.significant[row] ? "significant" : "not significant"],
    ["log2 fold change", signed(value.log2_fc[row])],
    ["95% interval", tested ? interval : ""],
    ["Probability", orBlank((x) => (x > 0.999 ? ">0.999" : x.toFixed(3)))(value.probability[row])],
    ["Status", about.statuses[status[row]]],
    ...about.effects.map((name, i) => [name, signed(numberColumn(about.numbers.length + i)[row])]),
    ...Object.entries(annotation).map(([name, values]) => [name, values[row]]),
  ];
  byId("gene-name").textContent = symbol[row];
  byId("gene-facts").replaceChildren(
    ...facts.filter(([, text]) => text).flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]));
  for (const line of byId("table").tBodies[0].rows) line.ariaCurrent = line.row === row;
  plotCounts(row);
}

function tableRow(row) {
  const cells = columns.map(({ values, format }) =>
    element("td", { className: format ? "number" : "" }, format ? format(values[row]) : values[row]));
  const className = !value.significant[row] ? "" : value.log2_fc[row] > 0 || about.effects.length ? "higher" : "lower";
  const onclick = () => choose(row), onkeydown = (event) => event.key === "Enter" && choose(row);
  return element("tr", { row, className, onclick, onkeydown, tabIndex: 0, ariaCurrent: row === view.chosen }, ...cells);
}

function showPage(first) {
  view.first = first;
  const rows = view.rows.slice(first, first + PAGE_SIZE), total = view.rows.length;
  byId("table").tBodies[0].replaceChildren(...rows.map(tableRow));
  byId("shown").textContent = total ? `${whole(first + 1)} to ${whole(first + rows.length)} of ${whole(total)}` : "No gene matches";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE_SIZE >= total;
}

function refresh() {
  const words = byId("search").value.toLowerCase().split(",").map((word) => word.trim()).filter(Boolean);
  const onlySignificant = byId("only-significant").checked;
  const { values, format } = view.column, { compare } = new Intl.Collator("en", { numeric: true });
  // Blanks come last in either direction.
  const byNumber = (a, b) => Number.isNaN(a) - Number.isNaN(b) || view.direction * (a - b) || 0;
  const byText = (a, b) => view.direction * compare(a, b);
  // Until another order is asked for, a gene whose whole name was typed comes first.
  const exact = (row) => view.column === columns[0] && words.includes(symbol[row].toLowerCase());
  view.rows = [...ids.keys()]
    .filter((row) => !onlySignificant || value.significant[row])
    .filter((row) => !words.length || words.some((word) => searchable[row].includes(word)))
    .sort((a, b) => (words.length && exact(b) - exact(a)) || (format ? byNumber : byText)(values[a], values[b]));
  for (const { heading } of columns) heading.ariaSort = null;
  view.column.heading.ariaSort = view.direction > 0 ? "ascending" : "descending";
  showPage(0);
}

function sortBy(column) {
  view.direction = column === view.column ? -view.direction : column.largestFirst ? -1 : 1;
  view.column = column;
  refresh();
}

function goTo(row) {
  choose(row);
  const place = view.rows.indexOf(row);
  if (place >= 0) showPage(place - (place % PAGE_SIZE));
  byId("genes").scrollIntoView();
}

for (const column of columns) {
  const button = element("button", { onclick: () => sortBy(column) }, column.name);
  column.heading = element("th", { className: column.format ? "number" : "" }, button);
}
byId("table").tHead.append(element("tr", {}, ...columns.map(({ heading }) => heading)));
byId("search").oninput = byId("only-significant").onchange = refresh;
byId("previous").onclick = () => showPage(view.first - PAGE_SIZE);
byId("next").onclick = () => showPage(view.first + PAGE_SIZE);
for (const link of document.querySelectorAll("a[data-row]")) link.onclick = () => goTo(Number(link.dataset.row));
refresh();
choose(0);
byId("loading").remove();

for (const [id, figure] of Object.entries(about.figures)) {
  await new Promise((resume) => setTimeout(resume)); // lets the page respond between charts
  const chart = await plot(id, figure);
  chart.on("plotly_click", ({ points: [point] }) => point.data.meta === "genes" && goTo(point.customdata));
}
document.body.dataset.ready = "";
