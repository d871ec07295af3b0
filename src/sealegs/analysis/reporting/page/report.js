// Draws the report's charts and makes its tables sortable.
// Labels are users' text: they enter the page as text nodes and as Vega data, never as markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const tooltip = document.getElementById("tooltip");
const hiddenFamilies = new Set();
const shownRuns = new Set();
const panels = [];
const controls = [];
let showsMeans = true;
let showsIntervals = !intervalsBuryTheLines();

function extent(values) {
  const known = values.filter(Number.isFinite);
  return [Math.min, Math.max].map((pick) => (known.length ? known.reduce((a, b) => pick(a, b)) : NaN));
}

// Whether the first chart's intervals, taken together, would cover it more than once over.
function intervalsBuryTheLines() {
  const lines = data.figures[0]?.panels[0].rows.filter((row) => row.role === "line") ?? [];
  const [floor, ceiling] = extent(lines.flatMap((line) => [line.floor, line.ceiling]));
  const widths = lines.flatMap((line) =>
    line.low.map((low, i) => (Math.min(line.high[i], ceiling) - Math.max(low, floor)) / line.low.length),
  );
  return widths.reduce((sum, width) => sum + Math.max(0, width), 0) > ceiling - floor;
}

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

function swatch({ color, shape }) {
  const make = (tag, attributes) => {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    return node;
  };
  const svg = make("svg", { viewBox: "-3 -1.5 6 3", "aria-hidden": true });
  svg.append(make("path", { d: "M-3,0H3", stroke: color, "stroke-width": 0.5 }));
  svg.append(make("path", { d: shape, fill: color }));
  return svg;
}

function number(value) {
  if (typeof value !== "number") return String(value);
  if (value && Math.abs(value) < 1e-4) return value.toExponential();
  return value.toLocaleString("en-US", { maximumSignificantDigits: 15 });
}

// Tooltips

function showTooltip({ clientX, clientY }, ...content) {
  tooltip.replaceChildren(...content);
  tooltip.hidden = false;
  const { width, height } = tooltip.getBoundingClientRect();
  const { clientWidth, clientHeight } = document.documentElement;
  const beside = [clientX + 16, clientX - 16 - width].find(
    (left) => left >= 8 && left + width <= clientWidth - 8,
  );
  const top = beside ? clientY - height / 2 : clientY - height - 24;
  tooltip.style.left = `${beside ?? (clientWidth - width) / 2}px`;
  tooltip.style.top = `${Math.max(8, Math.min(top, clientHeight - height - 8))}px`;
}

function hideTooltip() {
  tooltip.hidden = true;
  for (const cursor of document.querySelectorAll(".cursor")) cursor.remove();
}

function tooltipRow(name, value, { family, remark, isNearest } = {}) {
  return element(
    "div",
    { className: isNearest ? "row nearest" : "row" },
    family && swatch(family),
    element("span", { className: "name" }, name),
    element("b", {}, value),
    remark && element("small", {}, remark),
  );
}

// Downloads

function save(name, blob) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function saveEmbedded(name) {
  const packed = Uint8Array.from(atob(data.files[name]), (letter) => letter.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const bytes = await new Response(stream).arrayBuffer();
  save(name, new Blob([bytes], { type: "application/octet-stream" }));
}

function saveCsv(name, rows) {
  // An apostrophe keeps a spreadsheet from taking text for a formula.
  const quoted = (text) => `"${text.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;
  const cell = (value) => (typeof value === "string" ? quoted(value) : (value ?? ""));
  const text = rows.map((row) => `${row.map(cell).join(",")}\n`).join("");
  save(name, new Blob([text], { type: "text/csv" }));
}

function* curveRows(figure) {
  yield ["panel", "shift", "family", "run", "start", "stop", "value", "low", "high"];
  for (const panel of figure.panels) {
    for (const line of panel.rows.filter((row) => row.role === "line")) {
      const [, starts, stops] = data.bins[line.bins];
      const place = [panel.title, panel.shift || null, data.families[line.family].name];
      for (const [run, values, low, high] of [
        ["mean", line.mean, line.low, line.high],
        ...(line.runs ?? []),
      ]) {
        for (const [i, value] of values.entries()) {
          if (value !== null) yield [...place, run, starts[i], stops[i], value, low?.[i], high?.[i]];
        }
      }
    }
  }
}

function* stripRows(figure) {
  yield ["panel", "run", "start", "stop", "category"];
  for (const panel of figure.panels) {
    for (const strip of panel.rows.filter((row) => row.role === "strip")) {
      for (const [i, category] of strip.category.entries()) {
        yield [panel.title, strip.run, strip.step[i], strip.stop[i], category];
      }
    }
  }
}

// Charts

class Panel {
  constructor(figure, source) {
    Object.assign(this, { figure, source, isStale: true, isNear: false, view: null });
    this.plot = element("div", { className: source.domain ? "plot zooms" : "plot", role: "img" });
    this.plot.ariaLabel = [figure.title, source.title].filter(Boolean).join(": ");
    this.node = element(
      "div",
      { className: "panel" },
      source.title && element("h4", {}, source.title),
      source.definition && element("p", { className: "definition" }, source.definition),
      this.plot,
    );
    if (source.domain) this.listen();
    this.plot.onpointerleave = (event) => event.pointerType === "mouse" && hideTooltip();
    panels.push(this);
    nearness.observe(this.node);
  }

  get domain() {
    const [[start, stop], zoom] = [this.source.domain, this.figure.zoom];
    const clipped = zoom && [Math.max(start, zoom[0]), Math.min(stop, zoom[1])];
    return clipped && clipped[0] < clipped[1] ? clipped : [start, stop];
  }

  get isHidden() {
    return this.source.shift !== this.figure.shift || hiddenFamilies.has(this.source.family);
  }

  // The means and the single runs that the reader has chosen, over all of a panel's steps.
  series(source = this.source) {
    return source.rows
      .filter((row) => row.role === "line" && !hiddenFamilies.has(row.family))
      .flatMap((line) => {
        const runs = (line.runs ?? []).filter(([run]) => shownRuns.has(run));
        const single = ([run, mean]) => ({ ...line, role: "run", run, mean, low: [], covered: null });
        return [...(showsMeans || !line.runs ? [line] : []), ...runs.map(single)];
      });
  }

  rows() {
    const domain = this.source.domain && this.domain;
    const others = this.source.rows
      .filter((row) => row.role !== "line" && !hiddenFamilies.has(row.family))
      .map((row) => {
        if (row.role !== "band") return row;
        return { ...row, step: Math.max(row.step, domain[0]), stop: Math.min(row.stop, domain[1]) };
      })
      .filter((row) => row.role !== "band" || row.step < row.stop);
    const series = this.series();
    const floor = Math.min(...series.map((line) => line.floor));
    const ceiling = Math.max(...series.map((line) => line.ceiling));
    const shades = showsIntervals && !series.some((line) => line.run);
    const lines = series.map(({ runs, ...line }) => {
      const [steps] = data.bins[line.bins];
      const first = Math.max(0, steps.findLastIndex((step) => step < domain[0]));
      const last = steps.findIndex((step) => step > domain[1]) + 1 || steps.length;
      const [step, mean, low, high, covered] = [
        steps, line.mean, shades ? line.low : [], line.high, line.covered,
      ].map((values) => values?.slice(first, last));
      const fewest = Math.min(line.every, series.length, step.length - 2);
      const every = Math.max(1, fewest, Math.floor((line.every * step.length) / steps.length));
      return { ...line, every, step, mean, low, high, covered, floor, ceiling };
    });
    const label = (row) => (row.family === undefined ? null : data.families[row.family].label);
    return [...others, ...lines].map((row) => ({ ...row, domain, family: label(row) }));
  }

  // Single shifts share their y axis, so that stepping through them shows what changed.
  sharedRange() {
    const shifts = this.figure.panels.filter((x) => x.shift && x.title === this.source.title);
    const values = shifts.flatMap((x) => this.series(x)).flatMap((line) => line.mean);
    const [low, high] = extent(values);
    return low < high ? [low - (high - low) / 20, high + (high - low) / 20] : null;
  }

  async draw() {
    const width = this.plot.clientWidth;
    if (!width || (!this.isStale && width === this.width)) return;
    Object.assign(this, { isStale: false, width });
    const spec = structuredClone(this.figure.spec);
    spec.data = { values: this.rows() };
    spec.params.find(({ name }) => name === "plot_width").value = width - 60;
    if (spec.height) {
      const rows = new Set(spec.data.values.map((row) => row[spec.layer.at(-1).encoding.y?.field ?? spec.encoding.y.field]));
      spec.height = spec.height.step * Math.max(1, rows.size);
    }
    spec.height ??= this.figure.kind === "curves" ? Math.min(320, Math.max(210, width * 0.36)) : 135;
    Object.assign(spec, { width, background: null, padding: 3 });
    spec.autosize = { type: "fit-x", contains: "padding" };
    if (this.source.domain) spec.encoding.x.scale.domain = this.domain;
    const range = this.source.shift && !this.figure.zoom && this.sharedRange();
    for (const { encoding } of range ? spec.layer : []) {
      if (encoding.y?.scale) encoding.y.scale.domain = range;
    }
    this.view?.finalize();
    const { view } = await vegaEmbed(this.plot, spec, {
      mode: "vega-lite",
      renderer: "svg",
      actions: false,
      defaultStyle: false,
      hover: false,
      logLevel: 1, // errors only: a chart whose families are all hidden would warn
      tooltip: (_, event, item, fields) => {
        if (this.dragStart) return;
        if (!fields) return hideTooltip();
        const text = (value) => String(value).replaceAll("\n", "");
        showTooltip(event, ...Object.entries(fields).map(([k, v]) => tooltipRow(k, text(v))));
      },
    });
    this.view = view;
  }

  // Where a pointer is, in the plot's pixels and in its data.
  locate(event) {
    const box = this.plot.getBoundingClientRect();
    const [left, top] = this.view.origin().map((offset) => offset + 3);
    const x = Math.max(0, Math.min(event.clientX - box.left - left, this.view.width()));
    const y = event.clientY - box.top - top;
    return { x, y, step: this.view.scale("x").invert(x) };
  }

  mark(from, to, className) {
    const [left, top] = this.view.origin().map((offset) => offset + 3);
    const cursor = element("div", { className });
    const box = { left: left + Math.min(from, to), top, width: Math.abs(to - from) };
    for (const [name, value] of Object.entries({ ...box, height: this.view.height() })) {
      cursor.style[name] = `${value}px`;
    }
    this.plot.append(cursor);
  }

  hover(event) {
    const lines = this.series();
    if (!lines.length) return;
    hideTooltip();
    const { y, step } = this.locate(event);
    const nearest = (steps, to) =>
      steps.reduce((best, x, i) => (Math.abs(x - to) < Math.abs(steps[best] - to) ? i : best), 0);
    const points = [...new Set(lines.map((line) => line.bins))].map((bins) => {
      const index = nearest(data.bins[bins][0], step);
      return data.bins[bins].map((values) => values[index]);
    });
    const [middle, start, stop] = points[nearest(points.map(([x]) => x), step)];
    const found = lines
      .map((line) => {
        const [steps, starts, stops] = data.bins[line.bins];
        const index = nearest(steps, middle);
        const value = starts[index] < stop && start < stops[index] ? line.mean[index] : null;
        return { line, index, value, distance: Math.abs(this.view.scale("y")(value) - y) };
      })
      .filter(({ value }) => value !== null)
      .sort((a, b) => a.distance - b.distance);
    // Every mean, and the runs that are nearest to the pointer.
    const runs = found.filter(({ line }) => line.run).slice(0, 8);
    const listed = [...found.filter(({ line }) => !line.run), ...runs];
    const rows = listed.sort((a, b) => b.value - a.value).map((point) => {
      const { line, index, value } = point;
      const family = data.families[line.family];
      const [low, high] = [line.low[index], line.high[index]];
      return tooltipRow([family.name, line.run].filter(Boolean).join(", "), number(value), {
        family,
        remark: typeof low === "number" && `[${number(low)}, ${number(high)}]`,
        isNearest: point === found[0],
      });
    });
    const band = this.source.rows.find((x) => x.regime && x.step <= middle && middle < x.stop);
    let place = `Steps ${number(Math.round(start))} to ${number(Math.round(stop))}`;
    if (this.figure.name === "by_shift") {
      place = stop - start > 1 ? `Shifts ${start} to ${stop - 1}` : `Shift ${start}`;
    }
    const x = this.view.scale("x")(middle);
    if (x >= 0 && x <= this.view.width()) this.mark(x, x, "cursor");
    const heading = [place, band?.regime].filter(Boolean).join(" · ");
    showTooltip(event, element("small", {}, heading), ...rows);
  }

  listen() {
    const plot = this.plot;
    plot.onpointerdown = (event) => {
      if (!this.view || event.button) return;
      this.dragStart = this.locate(event);
      plot.setPointerCapture(event.pointerId);
      this.hover(event);
    };
    plot.onpointermove = (event) => {
      if (!this.view) return;
      const { x } = this.locate(event);
      if (!this.dragStart || Math.abs(x - this.dragStart.x) < 8) return this.hover(event);
      hideTooltip();
      this.mark(this.dragStart.x, x, "cursor range");
    };
    plot.onpointerup = (event) => {
      const [from, to] = [this.dragStart, this.view && this.locate(event)];
      this.dragStart = null;
      if (!from || Math.abs(to.x - from.x) < 8) return;
      this.figure.zoom = [from.step, to.step].sort((a, b) => a - b);
      refresh(this.figure);
    };
    plot.onpointercancel = () => {
      this.dragStart = null;
      hideTooltip();
    };
    plot.ondblclick = () => resetZoom(this.figure);
  }
}

function resetZoom(figure) {
  figure.zoom = null;
  refresh(figure);
}

// Only panels near the screen are drawn, one at a time, so that the page always answers.
let isDrawing = false;
async function drawNear() {
  if (isDrawing) return;
  isDrawing = true;
  document.body.ariaBusy = true;
  const isDue = (x) => x.isNear && x.plot.clientWidth && (x.isStale || x.width !== x.plot.clientWidth);
  const distance = (x) => Math.abs(x.node.getBoundingClientRect().top - innerHeight / 3);
  try {
    for (let due; (due = panels.filter(isDue)).length; ) {
      await due.sort((a, b) => distance(a) - distance(b))[0].draw();
      await new Promise((resolve) => setTimeout(resolve));
    }
  } finally {
    isDrawing = document.body.ariaBusy = false;
  }
}

const nearness = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      panels.find((panel) => panel.node === target).isNear = isIntersecting;
    }
    drawNear();
  },
  { rootMargin: "500px 0px" },
);

// Show what the reader has chosen: in one figure, or else in all.
function refresh(figure) {
  hideTooltip();
  for (const update of controls) update();
  for (const panel of panels.filter((each) => !figure || each.figure === figure)) {
    panel.isStale = true;
    panel.node.style.display = panel.isHidden ? "none" : "";
    // A panel that has just been chosen is drawn before the page can close up around it.
    if (figure && !panel.view && panel.source.shift) panel.draw();
  }
  drawNear();
}

function toggle(label, isOn, change, ...before) {
  const button = element("button", {}, ...before, label);
  button.onclick = (event) => {
    change(!isOn(), event);
    refresh();
  };
  controls.push(() => (button.ariaPressed = isOn()));
  return button;
}

function include(set, item, isIn) {
  if (isIn) set.add(item);
  else set.delete(item);
}

function highlight(figure, family) {
  const others = new Set(family ? data.families.map(({ color }) => color) : []);
  others.delete(family?.color);
  for (const path of document.querySelectorAll(`#${figure.name} .role-mark path`)) {
    const isOther = ["stroke", "fill"].some((name) => others.has(path.getAttribute(name)));
    path.classList.toggle("faded", isOther);
  }
}

function legend(figure) {
  const present = new Set(
    figure.panels.flatMap((panel) => [panel.family, ...panel.rows.map((row) => row.family)]),
  );
  const buttons = data.families.map((family, index) => {
    if (!present.has(index)) return null;
    const isOn = () => !hiddenFamilies.has(index);
    const change = (on) => include(hiddenFamilies, index, !on);
    const button = toggle(family.name, isOn, change, swatch(family));
    button.title = "Click to hide or show. Double-click to show only this one, or all again.";
    button.onpointerenter = (event) => event.pointerType === "mouse" && highlight(figure, family);
    button.onpointerleave = () => highlight(figure, null);
    button.ondblclick = () => {
      const others = [...data.families.keys()].filter((other) => other !== index);
      const wasAlone = others.every((other) => hiddenFamilies.has(other));
      hiddenFamilies.clear();
      for (const other of wasAlone ? [] : others) hiddenFamilies.add(other);
      refresh();
    };
    return button;
  });
  if (present.size < 3 && !figure.kind.endsWith("curves")) return null;
  return element("div", { className: "controls legend" }, ...buttons);
}

function seedButtons(figure) {
  const lines = figure.panels.flatMap((panel) => panel.rows).filter((row) => row.role === "line");
  const runs = [...new Set(lines.flatMap((line) => line.runs ?? []).map(([run]) => run))];
  if (!runs.length && !lines.some((line) => line.low.some((low) => low !== null))) return null;
  runs.sort(new Intl.Collator("en", { numeric: true }).compare);
  const chooses = (chosen) => [
    () => chosen.every((run) => shownRuns.has(run)),
    (on) => chosen.forEach((run) => include(shownRuns, run, on)),
  ];
  return element(
    "div",
    { className: "controls seeds" },
    runs.length && toggle("Mean", () => showsMeans, (on) => (showsMeans = on)),
    toggle("95% interval", () => showsIntervals, (on) => (showsIntervals = on)),
    runs.length ? toggle("All seeds", ...chooses(runs)) : "Seeds are left out, to keep the page small.",
    ...runs.map((run) => {
      const button = toggle(run.replace(/^seed /, ""), ...chooses([run]));
      return Object.assign(button, { title: run });
    }),
  );
}

function shiftChooser(figure) {
  if (figure.shifts.length < 3) return null;
  const options = figure.shifts.map(([value, name]) => element("option", { value }, name));
  const select = element("select", { ariaLabel: "Shift" }, ...options);
  select.onchange = () => {
    figure.shift = Number(select.value);
    refresh(figure);
  };
  const stepper = (label, ariaLabel, by) => {
    const button = element("button", { ariaLabel }, label);
    button.onclick = () => {
      select.selectedIndex += by;
      select.onchange();
    };
    controls.push(() => (button.disabled = !options[select.selectedIndex + by]));
    return button;
  };
  const steppers = [stepper("‹", "Previous shift", -1), stepper("›", "Next shift", 1)];
  return element("div", { className: "controls chooser" }, ...steppers, select);
}

function buildFigure(figure) {
  Object.assign(figure, { shift: 0, zoom: null });
  const node = document.getElementById(figure.name);
  const isWide = ["curves", "strips"].includes(figure.kind);
  const grid = element("div", { className: isWide ? "panels" : "panels small" });
  grid.append(...figure.panels.map((source) => new Panel(figure, source).node));
  const parts = [
    shiftChooser(figure),
    data.families.length > 1 && legend(figure),
    seedButtons(figure),
    grid,
  ];
  const caption = node.querySelector("figcaption");
  if (isWide) caption.before(...parts.filter(Boolean));
  else caption.after(...parts.filter(Boolean));
  if (!figure.panels[0].domain) return;

  const rows = figure.kind === "strips" ? stripRows : curveRows;
  const csv = element("button", { title: "Save the numbers of this figure" }, "CSV");
  csv.onclick = () => saveCsv(`${figure.name}.csv`, [...rows(figure)]);
  const reset = element("button", { onclick: () => resetZoom(figure) }, "Reset zoom");
  controls.push(() => (reset.hidden = !figure.zoom));
  node.querySelector(".tools").prepend(reset, " ", csv, " ");
  if (figure === data.figures[0]) {
    const hint = " Point at a curve for its values, and drag across it to zoom.";
    caption.append(element("span", { className: "hint" }, hint));
  }
}

// Tables

function sortBy(heading) {
  const table = heading.closest("table");
  const isAscending = heading.ariaSort ? heading.ariaSort !== "ascending" : heading.dataset.better <= 0;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = isAscending ? "ascending" : "descending";
  const collator = new Intl.Collator("en", { numeric: true });
  const compare = (...rows) => {
    const [a, b] = rows.map((row) => row.cells[heading.cellIndex]);
    const [x, y] = [a, b].map((cell) => Number(cell.dataset.value));
    if (Number.isNaN(x) !== Number.isNaN(y)) return Number.isNaN(x) ? 1 : -1;
    const order = Number.isNaN(x) ? collator.compare(a.textContent, b.textContent) : x - y;
    return isAscending ? order : -order;
  };
  table.tBodies[0].append(...[...table.tBodies[0].rows].sort(compare));
}

function tableRows(table) {
  const headings = [...table.tHead.rows[0].cells];
  const rows = [...table.tBodies[0].rows].map((row) =>
    [...row.cells].flatMap((cell) => {
      const text = cell.querySelector("span, strong").textContent;
      if (cell.className === "label") return [text];
      const details = [...cell.querySelectorAll("small")].map((line) => line.textContent);
      return ["value" in cell.dataset ? Number(cell.dataset.value) : null, details.join("; ")];
    }),
  );
  const names = ({ className, textContent: name }) =>
    className === "label" ? [name] : [name, `${name} (details)`];
  return [headings.flatMap(names), ...rows];
}

function buildTable(block) {
  const [title, table] = ["h3", "table"].map((tag) => block.querySelector(tag));
  const name = `${title.textContent.toLowerCase().replace(/[^a-z0-9]+/g, "_")}.csv`;
  const csv = element("button", { onclick: () => saveCsv(name, tableRows(table)) }, "CSV");
  const tools = element("span", { className: "tools" }, csv);
  block.prepend(element("div", { className: "head" }, title, tools));
  for (const heading of table.tHead.rows[0].cells) {
    heading.append(element("button", { onclick: () => sortBy(heading) }, ...heading.childNodes));
    if (!heading.dataset.definition) continue;
    heading.onpointermove = (event) => showTooltip(event, heading.dataset.definition);
    heading.onpointerleave = hideTooltip;
  }
  for (const label of block.querySelectorAll("td.label > span")) {
    const parts = label.textContent.split(/(?<=[a-z][._=])/);
    label.replaceChildren(...parts.flatMap((part) => [part, element("wbr")]));
  }
  if (table.rows[0].cells[0].textContent !== "Family") return;
  for (const name of block.querySelectorAll("td:first-child > span")) {
    const family = data.families.find((each) => each.name === name.textContent);
    if (family) name.before(element("i", { style: `background: ${family.color}` }));
  }
}

// The page

data.figures.forEach(buildFigure);
document.querySelectorAll(".table").forEach(buildTable);
for (const button of document.querySelectorAll("[data-file]")) {
  button.onclick = () => saveEmbedded(button.dataset.file);
}
addEventListener("resize", drawNear);
addEventListener("scroll", hideTooltip, { passive: true });

let closedForReading = [];
addEventListener("beforeprint", () => {
  closedForReading = [...document.querySelectorAll("details:not([open], .more)")];
  for (const details of closedForReading) details.open = true;
  document.documentElement.classList.add("printing");
  for (const panel of panels) panel.draw();
});
addEventListener("afterprint", () => {
  for (const details of closedForReading) details.open = false;
  document.documentElement.classList.remove("printing");
  drawNear();
});
refresh();
