// Taking the table's genes away, to the clipboard or a file.

function sheetOf(ranking, rows) {
  const { columns } = ranking, number = (values) => (row) => (Number.isNaN(values[row]) ? null : Number(values[row].toPrecision(6)));
  const ofGene = (values) => (row) => values[columns.gene[row]];
  const numbers = ["log2_fc", "log2_fc_low", "log2_fc_high", "log2_fc_raw", "qvalue", "probability", "log_bf", "mean_count"];
  const fields = [
    ["gene_id", ofGene(ids)],
    ["symbol", ofGene(symbols)],
    ["rank", (row) => row + 1],
    ["call", (row) => callOf(ranking, row)],
    ...numbers.filter((name) => name in columns).map((name) => [name, number(columns[name])]),
    ...Object.keys(ranking.labels).map((name) => [name, (row) => ranking.label(name, row)]),
    ...ranking.effects.map(([name, values]) => [`log2_fc (${name})`, number(values)]),
    ...Object.entries(annotation).map(([name, values]) => [name, ofGene(values)]),
  ];
  return [fields.map(([name]) => name), ...rows.map((row) => fields.map(([, cell]) => cell(row)))];
}

function delimited(sheet, separator) {
  function cell(value) {
    if (typeof value !== "string") return value ?? "";
    const text = /^[=+\-@\t\r]/.test(value) ? `'${value}` : value; // a spreadsheet would run it as a formula
    return /["\r\n]/.test(text) || text.includes(separator) ? `"${text.replaceAll('"', '""')}"` : text;
  }
  return sheet.map((row) => row.map(cell).join(separator)).join("\n") + "\n";
}

async function workbook(sheet) {
  await loadLibrary("write-excel-file");
  // The format "@" keeps SEPT2 from turning into a date.
  const cell = (value) => (typeof value === "string" ? { value, type: String, format: "@" } : value);
  const columns = sheet[0].map((name, i) => ({ width: i < 2 ? 20 : Math.max(12, name.length + 2) }));
  return writeXlsxFile(sheet.map((row) => row.map(cell)), { sheet: "genes", stickyRowsCount: 1, columns }).toBlob();
}

async function takeAway(how, ranking, rows) {
  const sheet = sheetOf(ranking, rows), name = `${fileName(ranking.name)}_genes.${how}`;
  if (how === "xlsx") return download(await workbook(sheet), name);
  // The byte order mark tells Excel that the text is UTF-8.
  if (how === "csv") return download(new Blob(["\ufeff", delimited(sheet, ",")], { type: "text/csv" }), name);
  const text = delimited(how === "names" ? sheet.slice(1).map(([, symbol]) => [symbol]) : sheet, "\t");
  try {
    await navigator.clipboard.writeText(text);
    byId("copied").textContent = `Copied ${several(rows.length, "gene")}.`;
  } catch {
    byId("copied").textContent = "This browser does not let the page copy. Download the table instead.";
  }
}
