// What is on show, and the browser's history of it.
// A state has a `view` (a position in contents.views, or null for a study's overview), the `part` of the
// overview, a `gene`, each chart's `zoom`, the `filters` of the table and how far the page was scrolled.
const main = document.querySelector("main"), bar = document.querySelector("nav"), isStudy = contents.overview !== null;
let state = { view: isStudy ? null : 0, part: 0, zoom: {} }, page, queue = Promise.resolve(), pending = 0;

function stateOfAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  const view = contents.views.findIndex(({ name }) => name === address.get("comparison"));
  return { view: view < 0 && isStudy ? null : Math.max(view, 0), part: 0, gene: geneOfId.get(address.get("gene")), zoom: {} };
}

function addressOf({ view, gene }) {
  const parts = { comparison: isStudy ? contents.views[view]?.name : undefined, gene: ids[gene] };
  return new URL(`#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value !== undefined))}`, location.href);
}

const readForm = () => Object.fromEntries([...main.querySelectorAll("form [name]")].map(({ name, value }) => [name, value]));

function fillForm(values = {}) {
  for (const field of main.querySelectorAll("form [name]")) {
    const value = values[field.name];
    if (value !== undefined && (!field.options || [...field.options].some((option) => option.value === value))) field.value = value;
  }
}

// Changes take turns, since each may wait for data. The body says when none is left.
function inTurn(work) {
  pending++;
  delete document.body.dataset.ready;
  queue = queue.then(work).catch(reportError).finally(() => --pending || (document.body.dataset.ready = ""));
}

// Makes a step that Back undoes. `then` runs once the change is on show.
function go(change, then) {
  inTurn(async () => {
    history.replaceState({ ...state, filters: readForm(), scrolled: scrollY }, "");
    await show({ ...state, filters: { ...state.filters, ...readForm() }, ...change }, change.gene !== undefined, () => {
      then?.();
      history.pushState({ ...state, scrolled: scrollY }, "", addressOf(state));
    });
  });
}

// Brings the gene's chart into view, with the top of the table if that is beside it and the reader was elsewhere.
function seeGene() {
  const panel = byId("gene") ?? byId("lookup"), { top, bottom } = byId("genes").getBoundingClientRect();
  if (getComputedStyle(panel).position === "sticky" && (top > innerHeight / 2 || bottom < innerHeight / 2)) byId("genes").scrollIntoView();
  panel.querySelector("figure").scrollIntoView({ block: "nearest" });
}

const chooseGene = (gene) => go({ gene }, seeGene);
const onZoom = (id, range) => go({ zoom: { ...state.zoom, [id]: range } });

// To another ranking, at the same place on the page.
function switchView(view) {
  const section = [...main.children].findLast((part) => part.getBoundingClientRect().top <= bar.offsetHeight + 20);
  const offset = section?.getBoundingClientRect().top, stays = state.view !== null && view !== null;
  go({ view, zoom: {} }, () => (stays && byId(section?.id) ? scrollBy(0, byId(section.id).getBoundingClientRect().top - offset) : scrollTo(0, 0)));
}

async function rankingPage(view) {
  const ranking = await readRanking(view), { columns } = ranking;
  const related = contents.views.filter((other) => other.group === view.group || other.contrast === view.contrast).map((other) => [other, other.name]);
  const onFound = (gene) => inTurn(async () => {
    await show({ ...state, filters: readForm(), gene });
    history.replaceState(state, "", addressOf(state));
  });
  const table = geneTable(ranking, { onChoose: chooseGene, onFound });
  if (byId("set-table")) pagedTable(byId("set-table"), "Sets", { pageLength: 10, layout: { topStart: "search" } });
  async function update({ gene }, asked) {
    const row = table.reveal(ranking.rowOf[gene], asked);
    showGene(ranking, row);
    const onChoose = (view) => go({ view, gene: columns.gene[row], zoom: {} }, seeGene);
    if (isStudy) await drawAcross(byId("across"), columns.gene[row], related, onChoose);
  }
  const names = { genes: (row) => geneName(columns.gene[row]), samples: (row) => ranking.counts.samples[row] };
  const onChoose = { genes: (row) => chooseGene(columns.gene[row]) };
  const drawCharts = (onPlaced) => drawAll(view.figures, { columns, names, onChoose, onZoom, onPlaced, subject: view.name });
  byId("correct-heatmap")?.addEventListener("change", ({ target }) =>
    inTurn(() => drawAll({ heatmap: target.checked ? view.corrected.heatmap : view.figures.heatmap }, { subject: view.name })));
  return { filter: table.filter, update, drawCharts };
}

function overviewPage(overview) {
  const { views } = contents, { lookup, first, second } = Object.fromEntries([...main.querySelectorAll("form [name]")].map((field) => [field.name, field]));
  const versus = () => drawVersus(byId("versus"), [views[first.value], views[second.value]], { onChoose: { genes: chooseGene }, onZoom });
  if (first) first.form.onchange = () => inTurn(versus);
  byId("part")?.addEventListener("change", ({ target }) => {
    const at = scrollY;
    go({ part: target.selectedIndex }, () => (scrollTo(0, at), byId("part").focus({ preventScroll: true })));
  });
  lookup.form.onsubmit = (event) => event.preventDefault();
  lookup.oninput = () => {
    const found = findGenes(lookup.value), [gene] = found?.genes ?? [];
    byId("lookup-found").textContent = found && gene === undefined ? "No such gene." : "";
    if (gene !== undefined) inTurn(() => show({ ...state, filters: readForm(), gene }));
  };
  function update({ gene = overview.gene }) {
    return drawAcross(byId("across"), gene, overview.views.map(([view, label]) => [views[view], label]), (view) => go({ view, gene, zoom: {} }, seeGene));
  }
  return { filter() {}, update, drawCharts: async (onPlaced) => (await drawAll(overview.figures, { onPlaced }), first && versus()) };
}

// Filters that hide the state's gene are dropped only if the reader `asked` for that gene.
// `onPlaced` runs as soon as each part of the page has its place.
async function show(next, asked = false, onPlaced = () => {}) {
  const isNew = !page || next.view !== state.view || next.part !== state.part, before = state;
  if (isNew) {
    const wanted = contents.views[next.view] ?? contents.overview.parts[next.part];
    if (isStudy) {
      const html = await readJson(wanted.html);
      forgetCharts(), forgetTables();
      main.innerHTML = html; // made by the package's templates, which escape users' text
    }
    if (isStudy) showSwitch(next.view, switchView);
    byId("sections").replaceChildren(...[...main.querySelectorAll("[data-nav]")].map(({ id, dataset }) => element("a", { href: `#${id}` }, dataset.nav)));
    document.documentElement.style.setProperty("--bar", `${bar.offsetHeight}px`);
    page = next.view === null ? overviewPage(wanted) : await rankingPage(wanted);
  }
  const form = JSON.stringify(readForm());
  fillForm(next.filters);
  const refiltered = isNew || form !== JSON.stringify(readForm());
  if (refiltered) page.filter();
  state = next;
  if (refiltered || asked || next.gene !== before.gene) await page.update(next, asked);
  await (isNew ? page.drawCharts(onPlaced) : onPlaced());
  for (const node of charts.keys()) setZoom(node, next.zoom[node.id]);
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const { gene, view, search, cluster } = link.dataset, section = link.hash.slice(1), see = () => byId(section)?.scrollIntoView();
  if (view !== undefined) go({ view: view ? Number(view) : null, zoom: {} }, section ? see : () => scrollTo(0, 0));
  else if (gene !== undefined) chooseGene(geneOfId.get(gene));
  else if (search ?? cluster) go({ gene: undefined, filters: { search: search ?? "", cluster: cluster ?? "", call: "", size: "", q: "" } }, see);
  else go({}, see);
});

history.scrollRestoration = "manual";
const showAddress = () => show(stateOfAddress(), true, () => state.gene !== undefined && seeGene());
addEventListener("popstate", ({ state: earlier }) =>
  inTurn(() => (earlier ? show(earlier, false, () => scrollTo(0, earlier.scrolled ?? scrollY)) : showAddress())));

inTurn(async () => {
  await Promise.all(["plotly", "datatables"].map(loadLibrary));
  await showAddress();
});
