// Users' text reaches the page only through element(), and reaches plotly only through plain().
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const unplain = (text) => text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const orBlank = (format) => (x) => (Number.isNaN(x) || x === undefined ? "" : format(x));
const commas = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const whole = orBlank((x) => commas.format(x));
const rough = orBlank((x) => (Math.abs(x) >= 100 ? whole(x) : x.toFixed(1)));
const small = orBlank((x) => (x < 1e-30 ? "<1e-30" : x < 0.001 ? x.toExponential(1) : x.toPrecision(2)));
const several = (n, thing) => `${whole(n)} ${thing}${n === 1 ? "" : "s"}`;

function signed(x, decimals = 2) {
  // Fold changes were cut towards zero, so one that lies halfway was beyond it.
  const size = orBlank(() => (Math.abs(x) * (1 + 1e-12)).toFixed(decimals))(x);
  return Number(size) ? (x > 0 ? "+" : "-") + size : size;
}

const fileName = (text) => text.replace(/[^\p{L}\p{N}+.-]+/gu, "_").replace(/^[_.]+|[_.]+$/g, "").slice(0, 100) || "figure";

function download(blob, name) {
  const link = element("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
