// A report's genes and rankings. A "gene" is a position among all genes, and a "row" a position in one ranking.
const { ids, symbols, annotation } = await readJson(contents.genes);
const geneOfId = new Map(ids.map((id, gene) => [id, gene]));
const timesUsed = new Map();
for (const symbol of symbols) timesUsed.set(symbol, (timesUsed.get(symbol) ?? 0) + 1);
const sharesSymbol = (gene) => timesUsed.get(symbols[gene]) > 1;
const geneName = (gene) => (sharesSymbol(gene) ? `${symbols[gene]} (${ids[gene]})` : symbols[gene]);

const readAll = async (references) =>
  Object.fromEntries(await Promise.all(Object.entries(references).map(async ([name, at]) => [name, await readNumbers(at)])));

function positions(genes) {
  const rows = new Int32Array(ids.length).fill(-1);
  genes.forEach((gene, row) => (rows[gene] = row));
  return rows;
}

// What comparing rankings needs of each, which is far less than the whole.
const readChanges = remembered(async (view) => {
  const { gene, significant, qvalue, log2_fc, log2_fc_low, log2_fc_high } = view.columns;
  const columns = await readAll({ gene, significant, qvalue, log2_fc, log2_fc_low, log2_fc_high });
  return { ...view, columns, rowOf: positions(columns.gene) };
});

const readCounts = remembered(async (key) => {
  const { samples, kept, ...references } = await readJson(key);
  const { genes, reads, offsets } = await readAll(references), rowOf = positions(genes), n = samples.length;
  function of(gene, sizeFactors) {
    const start = rowOf[gene] * n;
    if (start < 0) return null;
    const own = Array.from(reads.subarray(start, start + n));
    return { reads: own, normalised: own.map((count, i) => count / (offsets ? Math.exp(offsets[start + i]) : sizeFactors[i])) };
  }
  return { samples, kept, of };
});

async function readRanking(view) {
  const columns = await readAll(view.columns), meanCount = await readNumbers(view.meanCount);
  columns.mean_count = columns.gene.map((gene) => meanCount[gene]);
  return {
    ...await readChanges(view),
    columns,
    effects: await Promise.all(view.effects.map(async ([name, at]) => [name, await readNumbers(at)])),
    correctedValues: view.corrected && await readNumbers(view.corrected.values),
    counts: await readCounts(view.counts),
    countFigure: prepared(await readJson(view.countFigure)),
    label: (name, row) => view.labels[name]?.[columns[name][row]] ?? "",
  };
}

// The call in a word. Signs go with the words wherever they are shown, so that colour is never the only cue.
const CALL_SIGNS = { higher: "▲ ", lower: "▼ ", significant: "◆ " };
function callOf({ columns, wholeTerm }, row) {
  if (!columns.significant[row]) return Number.isNaN(columns.qvalue[row]) ? "not tested" : "not significant";
  const change = columns.log2_fc[row] || columns.log2_fc_high[row] + columns.log2_fc_low[row]; // it may have been cut to 0
  return wholeTerm ? "significant" : change > 0 ? "higher" : "lower";
}
