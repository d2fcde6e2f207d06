// One gene: its counts in each sample, the means of its groups, and its statistics.
const average = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

function fillTable(table, caption, headings, rows, textColumns = 1) {
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell, i) => element(tag, { className: i < textColumns ? "" : "number" }, cell)));
  const parts = [element("caption", {}, caption), element("thead", {}, line("th", headings)), element("tbody", {}, ...rows.map((cells) => line("td", cells)))];
  table.replaceChildren(...(rows.length ? parts : []));
}

// For each colour of the chart and each group along its axis: where the group is, and the mean of its log2 values.
function groupMeans({ data, layout }, logs) {
  const groups = layout.xaxis.ticktext?.map(unplain) ?? [], traces = data.filter((trace) => trace.meta === "samples");
  const lanes = traces.some((trace) => trace.showlegend) ? traces.map((trace) => [trace]) : [traces];
  const means = lanes.map((lane) => {
    const points = lane.flatMap((trace) => trace.customdata.map((sample, i) => ({ x: trace.x[i], log: logs[sample] })));
    const cells = groups.map((_, group) => points.filter(({ x }) => Math.round(x) === group));
    const [x, log] = ["x", "log"].map((key) => cells.map((cell) => average(cell.map((point) => point[key]))));
    return { name: lanes.length > 1 ? unplain(lane[0].name) : "Mean", colour: lanes.length > 1 ? lane[0].marker.color : INK, x, log };
  });
  return { groups, means };
}

// The means, and beside them the differences that the test is about, to hold against the fitted ones.
function showMeans({ tested, levels, wholeTerm, effects, hypothesis }, { layout }, { groups, means }, corrected) {
  const [along, lanes] = [layout.xaxis.title.text, layout.legend.title.text].map(unplain);
  const columns = means.map(({ name, log }) => [name, log.map((x) => (corrected ? orBlank((y) => y.toFixed(2))(x) : rough(2 ** x - 1)))]);
  const add = (name, values) => columns.push([name, values.map((value) => signed(value))]);
  const known = (values) => average(values.filter(Number.isFinite)), overTheMean = (logs) => logs.map((log) => log - known(logs));
  const overLanes = (change) => groups.map((_, i) => known(means.map(({ log }) => change(log)[i])));
  if (means.length === 2 && tested.includes(lanes)) {
    const stated = (effects[0]?.[0] ?? hypothesis).includes(` ${means[0].name} over ${means[1].name}`) || levels?.[0] === means[0].name;
    const [first, second] = stated ? means.toReversed() : means;
    const changes = groups.map((_, i) => second.log[i] - first.log[i]);
    add(`log2, ${second.name} over ${first.name}`, changes);
    if (effects[0]?.[0].includes(`${along} ${groups[0]} over the mean`)) add("…over the mean", overTheMean(changes));
  } else if (tested.length === 1 && tested[0] === along) {
    const reference = groups.indexOf(levels?.[1]);
    if (wholeTerm) add("log2 over the mean", overLanes(overTheMean));
    else if (reference >= 0) add(`log2 over ${levels[1]}`, overLanes((log) => log.map((x) => x - log[reference])));
  }
  const caption = `The bars in the chart: each group's ${corrected ? "mean of corrected expression" : "geometric mean count, as observed"}`;
  const headings = [along, ...columns.map(([name]) => name)];
  fillTable(byId("gene-means"), caption, headings, groups.map((group, i) => [group, ...columns.map(([, cells]) => cells[i])]));
}

function showCounts(ranking, row, verdict) {
  const gene = ranking.columns.gene[row];
  const { samples, kept, of } = ranking.counts, counts = of(gene, ranking.sizeFactors);
  for (const node of byId("gene").querySelectorAll("#gene-counts, figcaption, .saving, #gene-means, details")) node.hidden = !counts;
  byId("no-counts").hidden = Boolean(counts);
  byId("no-counts").textContent = `To keep this file small, it has the counts of the ${whole(kept)} best ranked genes only.`;
  if (!counts) return;
  const n = samples.length, own = byId("correct-gene")?.checked && Array.from(ranking.correctedValues.subarray(row * n, (row + 1) * n));
  const corrected = own?.length ? own : null;
  byId("not-corrected").textContent = own && !corrected ? `Not corrected: the report has that for the first ${whole(ranking.correctedValues.length / n)} genes only.` : "";
  const heights = corrected ?? counts.normalised.map((count) => count + 1), figure = structuredClone(ranking.countFigure);
  for (const trace of figure.data) trace.y = trace.y.map((number) => heights[number - 1] ?? null);
  const grouped = groupMeans(figure, corrected ?? heights.map(Math.log2));
  for (const { colour, x, log } of grouped.groups.length ? grouped.means : []) {
    const marker = { symbol: "line-ew", size: Math.min(26, 120 / x.length / grouped.means.length), line: { color: colour, width: 2.5 } };
    const mode = grouped.means.length > 1 && x.length > 2 ? "lines+markers" : "markers";
    figure.data.push({ x, y: corrected ? log : log.map((y) => 2 ** y), mode, marker, line: { color: colour, width: 1.5 }, hoverinfo: "skip", showlegend: false });
  }
  const [low, high] = [Math.min(...heights), Math.max(...heights)].map((y) => (corrected ? y : Math.log10(y))), margin = 0.08 * (high - low || 1);
  if (corrected) Object.assign(figure.layout.yaxis, { type: "linear", title: { text: plain(ranking.corrected.axis), standoff: 8 } });
  figure.layout.yaxis.range = [low - margin, high + margin];
  Object.assign(figure, { area: 230, savedTitle: plain(`${geneName(gene)}: ${verdict}`) });
  const names = { samples: (sample) => `${samples[sample]}: ${corrected?.[sample] ?? rough(counts.normalised[sample])}` };
  draw(byId("gene-counts"), figure, { names, file: geneName(gene), subject: ranking.name });
  showMeans(ranking, figure, grouped, corrected);

  const groupOf = [];
  for (const { meta, customdata, x, name, showlegend } of figure.data) {
    if (meta !== "samples") continue;
    customdata.forEach((sample, i) => (groupOf[sample] = [grouped.groups[Math.round(x[i])] ?? x[i], ...(showlegend ? [unplain(name)] : [])].join(", ")));
  }
  const rows = samples.map((name, i) => [name, groupOf[i] ?? "", whole(counts.reads[i]), rough(counts.normalised[i])]);
  fillTable(byId("gene-samples"), "", ["Sample", "Group", "Reads", "Normalised"], rows, 2);
}

function showGene(ranking, row) {
  const { columns } = ranking, gene = columns.gene[row], call = callOf(ranking, row), change = (x) => changeText(ranking, x);
  const q = small(columns.qvalue[row]), status = ranking.label("status", row);
  const words = ["higher", "lower"].includes(call) ? `significant, ${call}` : call;
  const verdict = q ? `${words}, q ${q.startsWith("<") ? q.replace("<", "< ") : `= ${q}`}` : words;
  const facts = [
    ["Id", ids[gene] === symbols[gene] ? "" : ids[gene]],
    [ranking.effectLabel, change(columns.log2_fc[row])],
    ["95% interval", Number.isNaN(columns.log2_fc_low[row]) ? "" : `${change(columns.log2_fc_low[row])} to ${change(columns.log2_fc_high[row])}`],
    ["Without shrinkage or hidden factors", change(columns.log2_fc_raw?.[row])],
    ["Probability of a real change", orBlank((x) => (x > 0.999 ? ">0.999" : x.toFixed(3)))(columns.probability[row])],
    ["Status", ranking.statuses[status]],
    ["Count left out", ranking.label("left_out", row)],
    ["Cluster", ranking.label("cluster", row)],
    ...Object.entries(annotation).map(([name, values]) => [name, values[gene]]),
  ];
  byId("gene-name").textContent = geneName(gene);
  byId("gene-call").textContent = (CALL_SIGNS[call] ?? "") + verdict;
  byId("gene-facts").replaceChildren(
    ...facts.filter(([, text]) => text).flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]));
  byId("gene-effects")?.tBodies[0].replaceChildren(...ranking.effects.map(([name, values]) =>
    element("tr", {}, element("td", {}, name), element("td", { className: "number" }, signed(values[row], ranking.decimals)))));
  showCounts(ranking, row, verdict);
  if (ranking.corrected) byId("correct-gene").onchange = () => showCounts(ranking, row, verdict);
}
