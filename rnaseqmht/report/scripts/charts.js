// Drawing figures, and drawing them again when their width or zoom changes or the page is printed.
const DOUBLE_CLICK = 450; // milliseconds
const PAGE_HEIGHT = 800; // pixels that paper has for a chart, beside its heading and caption
const PRINTED_LIST = 60; // rows; a longer folded list would take pages, so it is printed only if the reader opened it
const byTouch = matchMedia("(pointer: coarse), (max-width: 600px)"); // where a swipe must scroll the page
const charts = new Map(); // element -> { figure, names, onChoose, onZoom, zoom, width }

function prepared(figure, columns) {
  for (const trace of figure.data) {
    let row = 0;
    trace.customdata ??= trace.rowSteps?.map((step) => (row += step));
    for (const [side, { name, asinhWidth }] of Object.entries(figure.columns ?? {})) {
      trace[side] ??= trace.customdata.map((row) => (asinhWidth ? Math.asinh(columns[name][row] / asinhWidth) : columns[name][row]));
    }
    if (trace.type === "heatmap") {
      const { xaxis, yaxis } = figure.layout;
      trace.hovertext = trace.z.map((values, i) => values.map((z, j) => `${yaxis.ticktext[i]}<br>${xaxis.ticktext[j]}<br>${z ?? "no value"}`));
    }
  }
  return figure;
}

function redraw(node) {
  const chart = charts.get(node), { figure, names, zoom } = chart;
  chart.width = node.closest("figure").clientWidth;
  const printing = document.body.matches(".printing"), layout = fitLayout(figure, chart.width, !printing, zoom);
  const zooms = !byTouch.matches && figure.data.some((trace) => trace.meta === "genes");
  for (const name of ["xaxis", "yaxis", "yaxis2"]) if (layout[name]) layout[name].fixedrange = !zooms || name === "yaxis2";
  const data = figure.data.map((trace) => (trace.meta === "genes" && trace.customdata ? thinned(trace, layout) : trace.z ? fitGrid(trace, layout) : { ...trace }));
  for (const trace of data) if (names?.[trace.meta]) trace.text = trace.customdata?.map((row) => plain(names[trace.meta](row)));
  const config = { displayModeBar: false, showTips: false, doubleClick: false, doubleClickDelay: DOUBLE_CLICK, showAxisDragHandles: false };
  node.style.width = `${layout.width}px`;
  node.style.zoom = printing ? Math.min(1, PAGE_HEIGHT / layout.height) : 1;
  // With no images or formulas to wait for, plotly has drawn when it returns, as printing needs.
  Plotly.react(node, data, { ...layout, dragmode: zooms && "zoom" }, config);
  if (figure.labels?.length) Plotly.relayout(node, { annotations: placeLabels(figure.labels, node._fullLayout) });
  node.closest("figure").querySelector(".zoom-out")?.toggleAttribute("hidden", !zoom);
}

function setZoom(node, zoom) {
  const chart = charts.get(node);
  if (JSON.stringify(chart.zoom) === JSON.stringify(zoom)) return;
  chart.zoom = zoom;
  redraw(node);
}

function zoomTo(node, zoom) {
  const chart = charts.get(node);
  if (zoom || chart.zoom) chart.onZoom ? chart.onZoom(node.id, zoom) : setZoom(node, zoom);
}

// A finger is wider than a point, and plotly answers only what a pointer hovers over.
function tap(node, { clientX, clientY }) {
  const { xaxis, yaxis } = node._fullLayout, { left, top } = node.getBoundingClientRect(), { onChoose } = charts.get(node);
  let nearest, reach = 20;
  for (const { meta, x, y, customdata } of node.data.filter(({ meta }) => onChoose?.[meta])) {
    customdata.forEach((row, i) => {
      const distance = Math.hypot(left + xaxis._offset + xaxis.c2p(x[i]) - clientX, top + yaxis._offset + yaxis.c2p(y[i]) - clientY);
      if (distance < reach) [nearest, reach] = [() => onChoose[meta](row), distance];
    });
  }
  nearest?.();
}

function listen(node) {
  let waiting, touched, lastDoubleClick = -Infinity;
  node.addEventListener("pointerdown", (event) => (touched = event.pointerType === "touch" && !node.layout.dragmode));
  node.addEventListener("pointerup", (event) => touched && !event.target.closest(".annotation, .legend") && tap(node, event));
  // The click that follows a tap would land on whatever the page has scrolled to.
  node.addEventListener("touchend", (event) => event.cancelable && !event.target.closest(".annotation, .legend") && event.preventDefault());
  node.on("plotly_click", ({ points: [point] }) => {
    const { onChoose } = charts.get(node), kind = point.data.meta;
    clearTimeout(waiting);
    if (touched || performance.now() - lastDoubleClick < DOUBLE_CLICK) return;
    // The first click of a double click must not open whatever lies under it.
    waiting = setTimeout(() => onChoose?.[kind]?.(point.customdata), node.layout.dragmode ? DOUBLE_CLICK : 0);
  });
  node.on("plotly_doubleclick", () => {
    clearTimeout(waiting);
    lastDoubleClick = performance.now();
    setTimeout(() => zoomTo(node, undefined));
  });
  node.on("plotly_clickannotation", ({ annotation }) => charts.get(node).onChoose?.genes(Number(annotation.name)));
  node.on("plotly_relayout", (change) => {
    const zoomed = Object.keys(change).some((key) => key.includes("axis.range"));
    if (zoomed) zoomTo(node, [[...node.layout.xaxis.range], [...node.layout.yaxis.range]]);
  });
}

// `names` and `onChoose` have a function of a point's row for each kind of trace.
function draw(node, figure, options = {}) {
  const isNew = !charts.has(node);
  charts.set(node, { figure, ...options });
  redraw(node);
  if (isNew) listen(node);
}

// Every chart gets its height first and then `onPlaced` runs, so that nothing moves under the reader during drawing.
async function drawAll(figures, { columns, onPlaced, ...options }) {
  await loadLibrary("plotly");
  const shown = await Promise.all(Object.entries(figures).filter(([id]) => byId(id))
    .map(async ([id, key]) => [byId(id), prepared(await readJson(key), columns)]));
  for (const [node, figure] of shown) node.style.minHeight = `${fitLayout(figure, node.closest("figure").clientWidth, true).height}px`;
  onPlaced?.();
  for (const [node, figure] of shown) {
    await new Promise((resume) => setTimeout(resume)); // lets the page respond between charts
    draw(node, figure, options);
    node.style.minHeight = "";
  }
}

function forgetCharts() {
  for (const node of charts.keys()) Plotly.purge(node);
  charts.clear();
}

function refit(all) {
  for (const [node, { width }] of charts) if (node.offsetParent && (all || node.closest("figure").clientWidth !== width)) redraw(node);
}

async function saveFigure(node, format) {
  const { figure, file, zoom, subject } = charts.get(node);
  // The page's headings are not part of the picture, so the saved one gets a title.
  const title = [figure.savedTitle ?? plain(node.ariaLabel), ...(subject ? [plain(subject)] : [])];
  const layout = fitLayout({ ...figure, title }, figure.savedTitle ? Math.max(node.layout.width, 480) : node.layout.width, true, zoom);
  if (figure.labels?.length) layout.annotations = node.layout.annotations;
  const { width, height } = layout, scale = format === "png" ? 3 : 1;
  const image = await Plotly.toImage({ data: node.data, layout }, { format, width, height, scale, imageDataOnly: true });
  const bytes = format === "svg" ? image : Uint8Array.from(atob(image), (character) => character.charCodeAt(0));
  download(new Blob([bytes], { type: format === "svg" ? "image/svg+xml" : "image/png" }), `${fileName(file ?? node.ariaLabel)}.${format}`);
}

addEventListener("click", ({ target }) => {
  const node = target.closest("figure")?.querySelector(".chart");
  if (!charts.has(node)) return;
  if (target.dataset.save) saveFigure(node, target.dataset.save);
  if (target.matches(".zoom-out")) zoomTo(node, undefined);
});

let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(refit, 100);
});

let closedBeforePrinting = [];
addEventListener("beforeprint", () => {
  closedBeforePrinting = [...document.querySelectorAll("details:not([open])")].filter((list) => list.querySelectorAll("tr").length <= PRINTED_LIST);
  for (const details of closedBeforePrinting) details.open = true;
  document.body.classList.add("printing");
  refit(true);
});
addEventListener("afterprint", () => {
  for (const details of closedBeforePrinting) details.open = false;
  document.body.classList.remove("printing");
  refit(true);
});
