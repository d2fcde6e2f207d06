// The table of a ranking's genes, with its search and filters.
const PRINTED_ROWS = 100;
const pagedTables = new Set();

function pagedTable(node, things, options) {
  const language = {
    info: `${things} _START_ to _END_ of _TOTAL_`, infoFiltered: "(of _MAX_ in all)", infoEmpty: "", lengthMenu: "_MENU_ a page",
    zeroRecords: "Nothing matches", paginate: { previous: "Previous", next: "Next" },
  };
  const layout = { topStart: null, topEnd: null, bottomStart: "info", bottomEnd: ["pageLength", { paging: { numbers: false, firstLast: false } }] };
  const table = new DataTable(node, { autoWidth: false, pageLength: 20, lengthMenu: [10, 20, 100, 500], order: [], language, ...options, layout: { ...layout, ...options.layout } });
  pagedTables.add(table);
  return table;
}

function forgetTables() {
  for (const table of pagedTables) table.destroy(true);
  pagedTables.clear();
}

addEventListener("beforeprint", () => {
  for (const table of pagedTables) {
    const { length, page } = table.page.info();
    if (length >= PRINTED_ROWS) continue;
    table.page.len(PRINTED_ROWS).draw(false);
    addEventListener("afterprint", () => table.page.len(length).page(page).draw(false), { once: true });
  }
});

function geneColumns(ranking) {
  const { columns } = ranking;
  const column = (title, key, show, more) => ({
    title, data: null, searchable: false, orderSequence: ["asc", "desc"], ...more,
    render: (_, use, { row }) => (use === "display" ? element("span", {}, show(row)) : key(row)),
  });
  const number = (title, values, show, more) =>
    column(title, (row) => (Number.isNaN(values[row]) ? null : values[row]), (row) => show(values[row]), { type: "blank-last", className: "number", ...more });
  const largestFirst = { orderSequence: ["desc", "asc"] }, text = { type: "string" };
  function name(row) {
    const gene = columns.gene[row], link = element("a", { href: "#genes" }, symbols[gene]);
    link.dataset.gene = ids[gene];
    return element("span", {}, link, sharesSymbol(gene) ? element("small", {}, ids[gene]) : "");
  }
  function call(row) {
    const word = callOf(ranking, row);
    return word in CALL_SIGNS ? element("b", { className: word === "lower" ? word : "higher" }, CALL_SIGNS[word], element("span", { className: "extra" }, word)) : word.replace("not significant", "n.s.");
  }
  const status = (row) => ranking.label("status", row).replace(/^ok$/, "").replace("_", " ");
  return [
    column("Rank", (row) => row, (row) => whole(row + 1), { type: "blank-last", className: "number extra" }),
    column("Gene", (row) => symbols[columns.gene[row]], name, { ...text, className: "name" }),
    column("Call", (row) => callOf(ranking, row), (row) => element("span", {}, call(row), element("small", {}, status(row))), text),
    number(ranking.wholeTerm ? "log2 size" : "log2 FC", columns.log2_fc, (x) => changeText(ranking, x), largestFirst),
    number("q-value", columns.qvalue, small),
    number("Evidence", columns.log_bf, rough, { ...largestFirst, className: "number extra" }),
    number("Mean count", columns.mean_count, rough, { ...largestFirst, className: "number extra" }),
  ];
}

const changeText = (ranking, x) => signed(x, ranking.decimals).replace("+", ranking.unsigned ? "" : "+");

// `onChoose` gets the gene of a clicked row, and `onFound` that of the first row after a search.
function geneTable(ranking, { onChoose, onFound }) {
  const { columns } = ranking, form = byId("filters"), fields = form.elements;
  const blanksLast = (sign) => (a, b) => (a === null) - (b === null) || sign * (a - b);
  DataTable.type("blank-last", "order", { asc: blanksLast(1), desc: blanksLast(-1) });
  let chosen, wanted = () => true;
  const table = pagedTable(byId("table"), "Genes", {
    data: Array.from(columns.gene, (_, row) => ({ row })), columns: geneColumns(ranking), order: [[0, "asc"]], orderClasses: false,
    rowCallback: (line, { row }) => (line.ariaCurrent = row === chosen),
  });
  table.search.fixed("filters", (_, { row }) => wanted(row));
  const shownRows = () => table.rows({ search: "applied" }).indexes().toArray();

  function explain(found, shown) {
    const hidden = found ? [...found.genes].filter((gene) => ranking.rowOf[gene] >= 0).length - shown : 0;
    byId("found").replaceChildren(
      found?.isList ? `Found ${several(found.genes.size, "gene")}. ` : "",
      found?.missing.length ? element("b", {}, `Not found: ${found.missing.join(", ")}. `) : "",
      hidden ? element("b", {}, `The filters hide ${several(hidden, "gene")} that the search found. `) : "",
      found?.more ? element("button", { onclick: () => filter(true, true) }, `Show ${whole(found.more)} more that contain these letters`) : "");
    const used = [...fields].filter((field) => field.name && field.value).map((field) =>
      field.name === "search" ? `search "${field.value.trim()}"` : field.selectedOptions?.[0].text ?? `${field.labels[0].textContent.trim()} ${field.value}`);
    byId("selection").textContent = used.length ? `Chosen by: ${used.join("; ")}.` : "";
    byId("taken").textContent = `${shown === 1 ? "This" : "These"} ${several(shown, "gene")}:`;
    byId("copied").textContent = "";
  }

  function filter(searched = false, widely = false) {
    const found = findGenes(fields.search.value, widely), call = fields.call.value, size = fields.size.valueAsNumber;
    const q = Math.fround(fields.q.valueAsNumber), cluster = fields.cluster?.value;
    wanted = (row) =>
      (!found || found.genes.has(columns.gene[row])) &&
      (!call || (call === "significant" ? columns.significant[row] > 0 : callOf(ranking, row) === call)) &&
      (!cluster || ranking.label("cluster", row) === cluster) &&
      (!(size > 0) || Math.abs(columns.log2_fc[row]) >= size) && (Number.isNaN(q) || columns.qvalue[row] <= q);
    table.draw();
    const rows = shownRows();
    explain(found, rows.length);
    if (searched && rows.length && (found || !wanted(chosen))) onFound(columns.gene[rows[0]]);
  }

  // Marks a row, turns to its page and returns it. A hidden row gives way to the first, unless the reader asked for it.
  function reveal(row, asked) {
    if (asked && row >= 0 && !wanted(row)) {
      for (const field of fields) if (field.name) field.value = "";
      filter();
    }
    const rows = shownRows(), place = Math.max(rows.indexOf(row), 0), page = Math.floor(place / table.page.len());
    chosen = rows[place] ?? (row >= 0 ? row : 0);
    if (page !== table.page()) table.page(page).draw("page");
    else for (const line of table.table().body().rows) line.ariaCurrent = table.row(line).index() === chosen;
    return chosen;
  }

  form.oninput = () => filter(true);
  form.onreset = () => setTimeout(filter);
  form.onsubmit = (event) => event.preventDefault();
  byId("table").onclick = ({ target }) => {
    const row = target.closest("tbody tr") && table.row(target.closest("tr")).index();
    // Dragging over rows selects their text, and a link has its own click.
    if (Number.isInteger(row) && getSelection().isCollapsed && !target.closest("a")) onChoose(columns.gene[row]);
  };
  byId("take").onclick = ({ target }) => target.dataset.take && takeAway(target.dataset.take, ranking, shownRows());
  return { filter, reveal };
}
