// What only a study has: the switch between rankings, a gene in all of them, and one against another.
const HIGHER = "#D55E00", LOWER = "#0072B2", GREY = "#B4B9BF";
const AXIS = { automargin: true, zeroline: true, zerolinecolor: GREY, showgrid: false, ticks: "outside", showline: true, linecolor: INK };
const distinct = (values) => [...new Set(values)];

// Selects for the group and the comparison. `view` is a position in contents.views, or null for the overview.
function showSwitch(view, onSwitch) {
  const { views } = contents, current = views[view], focused = document.activeElement.id;
  function select(id, label, key, choices, partner) {
    const options = choices.map((choice) => element("option", { value: choice, selected: choice === current?.[key] }, choice));
    const prompt = current ? [] : [element("option", { selected: true, disabled: true }, `${label}…`)];
    function onchange({ target }) {
      const fitting = views.filter((other) => other[key] === target.value);
      onSwitch(views.indexOf(fitting.find((other) => other[partner] === current?.[partner]) ?? fitting[0]));
    }
    return element("select", { id, ariaLabel: label, onchange }, ...prompt, ...options);
  }
  const groups = distinct(views.map(({ group }) => group)), home = element("a", { href: "#", id: "home" }, "Overview");
  home.dataset.view = "";
  const contrasts = distinct(views.filter(({ group }) => !current || group === current.group).map(({ contrast }) => contrast));
  byId("switch").replaceChildren(
    home,
    groups[0] === null ? "" : select("group", contents.overview.by, "group", groups, "contrast"),
    select("contrast", "Comparison", "contrast", contrasts, "group"));
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

// A gene's change in each of some views, with its interval. `labelled` has pairs of a view and its label.
async function drawAcross(node, gene, labelled, onChoose) {
  const views = labelled.map(([view]) => view);
  const rankings = await Promise.all(views.map(readChanges));
  if (!node.isConnected) return;
  node.closest("figure").querySelector("h3").textContent = `${geneName(gene)} across the study`;
  const points = rankings.map((ranking, y) => {
    const row = ranking.rowOf[gene], at = (name) => ranking.columns[name][row] ?? NaN, call = row < 0 ? "not tested" : callOf(ranking, row);
    const x = at("log2_fc"), text = `${changeText(ranking, x)}, q = ${small(at("qvalue"))}`;
    const note = Number.isNaN(x) ? " (not tested)" : ranking.wholeTerm ? " (size only)" : "";
    return { x, y, call, text, name: labelled[y][1] + note, above: at("log2_fc_high") - x, below: x - at("log2_fc_low"), view: contents.views.indexOf(views[y]) };
  });
  const kinds = [["higher", HIGHER, "triangle-up"], ["lower", LOWER, "triangle-down"], ["significant", HIGHER, "diamond"], ["not significant", "#6b727a", "circle-open"]];
  const data = kinds.map(([call, color, symbol]) => {
    const of = (key) => points.filter((point) => point.call === call).map((point) => point[key]);
    const error_x = { array: of("above"), arrayminus: of("below"), color, thickness: 1.2, width: 0 };
    return { meta: "views", mode: "markers", x: of("x"), y: of("y"), customdata: of("view"), text: of("text").map(plain), hoverinfo: "text", marker: { color, symbol, size: 10 }, error_x };
  });
  const layout = {
    showlegend: false,
    xaxis: { ...AXIS, title: { text: "log2 fold change", standoff: 8 }, rangemode: "tozero" },
    yaxis: { ...AXIS, zeroline: false, showgrid: true, gridcolor: "#eef0f3", range: [points.length - 0.5, -0.5], tickfont: { size: 11 },
      tickvals: [...points.keys()], ticktext: points.map(({ name }) => plain(name)) },
  };
  const figure = { data, layout, rowHeight: 20, savedTitle: plain(geneName(gene)) };
  draw(node, figure, { onChoose: { views: onChoose }, file: `${geneName(gene)} across the study` });
}

// The fold changes of one view against another's.
async function drawVersus(node, views, options) {
  const [a, b] = await Promise.all(views.map(readChanges));
  if (!node.isConnected) return;
  const kinds = [["Neither", GREY, "circle"], ["Only the first", LOWER, "square"], ["Only the second", "#009E73", "triangle-up"], ["Both", HIGHER, "diamond"]];
  const data = kinds.map(([name, color, symbol]) =>
    ({ name, meta: "genes", mode: "markers", hoverinfo: "text", showlegend: true, x: [], y: [], customdata: [], marker: { color, symbol, size: 5, opacity: 0.75 } }));
  a.columns.gene.forEach((gene, row) => {
    const x = a.columns.log2_fc[row], y = b.columns.log2_fc[b.rowOf[gene]];
    if (Number.isNaN(x + y)) return;
    const trace = data[a.columns.significant[row] + 2 * b.columns.significant[b.rowOf[gene]]];
    trace.x.push(x), trace.y.push(y), trace.customdata.push(gene);
  });
  for (const trace of data) trace.name += ` (${whole(trace.x.length)})`;
  function axis(side, { name, wholeTerm }) {
    const [low, high] = [Math.min, Math.max].map((end) => data.flatMap((trace) => trace[side]).reduce((a, b) => end(a, b), 0));
    const margin = 0.07 * (high - low || 1);
    return { ...AXIS, range: [low - margin, high + margin], title: { text: plain(`${name}: log2 ${wholeTerm ? "size" : "fold change"}`), standoff: 8 } };
  }
  const called = data.slice(1).flatMap(({ x, y, customdata }) => customdata.map((row, i) => ({ x: x[i], y: y[i], row })));
  called.sort((p, q) => Math.hypot(q.x, q.y) - Math.hypot(p.x, p.y));
  const named = called.slice(0, 10).map((point) => ({ ...point, text: geneName(point.row) }));
  const layout = { xaxis: axis("x", a), yaxis: axis("y", b), showlegend: true, legend: { title: { text: "Significant in" } } };
  draw(node, { data, layout, labels: named, area: 360 }, { names: { genes: geneName }, ...options });
}
