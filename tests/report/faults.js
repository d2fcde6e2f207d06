// Charts that have collapsed or lie on each other, texts that are cut off, and names that overlap.
// The argument says whether each chart must also fit its place without scrolling.
const apart = (a, b) => a.right <= b.left + 1 || b.right <= a.left + 1 || a.bottom <= b.top + 2 || b.bottom <= a.top + 2;
const charts = [...document.querySelectorAll('.chart')].filter(chart => chart.offsetParent), faults = [];
const box = node => node.getBoundingClientRect();
for (const chart of charts) {
  const frame = box(chart), svg = box(chart.querySelector('svg')), figure = box(chart.closest('figure'));
  if (svg.height > frame.height + 1 || svg.height < 90) faults.push(`${chart.id} has collapsed`);
  if (figure.right > document.documentElement.clientWidth) faults.push(`${chart.id} is outside the page`);
  if (arguments[0] && svg.right > figure.right + 1) faults.push(`${chart.id} is wider than its place`);
  for (const other of charts) if (other !== chart && !apart(figure, box(other.closest('figure')))) faults.push(`${chart.id} on ${other.id}`);
  for (const text of chart.querySelectorAll('.infolayer text, .xtick text, .ytick text')) {
    const at = box(text);
    if (at.width && (at.left < svg.left - 1 || at.right > svg.right + 1 || at.top < svg.top - 1 || at.bottom > svg.bottom + 1))
      faults.push(`${chart.id} clips ${text.textContent}`);
  }
  const names = [...chart.querySelectorAll('.annotation-text, .xtick text, .legendtext')];
  names.forEach((a, i) => names.slice(0, i).forEach(b => apart(box(a), box(b)) || faults.push(`${chart.id}: ${a.textContent} on ${b.textContent}`)));
}
return faults;
