"use strict";
const { columns, plots } = JSON.parse(document.getElementById("data").textContent);
const TOP = 18, BASE = 130;
const unpack = (text) => Array.from(atob(text), (byte) => byte.charCodeAt(0) / 255);
const colour = (column) => `c${columns.indexOf(column) % 8}`;
const height = (share, top = TOP, base = BASE) => base - share * (base - top);

function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

const label = (svg, x, y, text, anchor = "middle") => add(svg, "text", { x, y, "text-anchor": anchor }, text);
const line = (svg, kind, points) => add(svg, "path", { class: kind, d: `M${points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join("L")}` });
const axis = (svg, from, to, y) => line(svg, "axis", [[from, y], [to, y]]);

function ticks(low, high, most) {
  const unit = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = unit * [1, 2, 5, 10].find((factor) => (high - low) / (unit * factor) <= most);
  const first = Math.ceil(low / step), count = Math.floor(high / step) - first + 1;
  return Array.from({ length: count }, (_, n) => Number(((first + n) * step).toPrecision(10)));
}

const short = (value) => (Math.abs(value) >= 1e6 || (value && Math.abs(value) < 1e-4) ? value.toExponential() : String(value));

function density(svg, width, plot) {
  const [low, high] = plot.range;
  label(svg, 0, 10, "density", "start");
  axis(svg, 0, width, BASE);
  for (const tick of ticks(low, high, 5)) {
    const x = ((tick - low) / (high - low)) * width;
    line(svg, "axis", [[x, BASE], [x, BASE + 4]]);
    label(svg, x, BASE + 16, short(tick), x < 16 ? "start" : x > width - 16 ? "end" : "middle");
  }
  const curve = (kind, packed) => line(svg, kind, unpack(packed).map((y, n, all) => [((n + 0.5) / all.length) * width, height(y)]));
  for (const [column, run] of Object.entries(plot.runs)) curve(colour(column), run.density);
  if (plot.exact) curve("exact", plot.exact);
}

function bars(svg, width, plot) {
  const runs = Object.entries(plot.runs), slot = Math.min(width / plot.bars.length, 110), bar = (0.8 * slot) / runs.length;
  label(svg, 0, 10, `probability, up to ${plot.top.toPrecision(2)}`, "start");
  axis(svg, 0, slot * plot.bars.length, BASE);
  const every = Math.ceil((8 * Math.max(...plot.bars.map((value) => value.length)) + 8) / slot);
  plot.bars.forEach((value, n) => n % every === 0 && label(svg, (n + 0.5) * slot, BASE + 16, value));
  runs.forEach(([column, run], k) => unpack(run.density).forEach((y, n) =>
    add(svg, "rect", { class: colour(column), x: (n + 0.1) * slot + k * bar, y: height(y), width: bar, height: BASE - height(y) })));
  unpack(plot.exact || "").forEach((y, n) => line(svg, "exact", [[(n + 0.05) * slot, height(y)], [(n + 0.95) * slot, height(y)]]));
}

function traces(svg, width, plot) {
  const runs = Object.entries(plot.runs), [low, high] = plot.range, margin = 44, slot = (width - margin) / runs.length;
  for (const tick of ticks(low, high, 4)) {
    if (plot.bars && !plot.bars.some((value) => Number(value) === tick)) continue;
    const y = height((tick - low) / (high - low));
    axis(svg, margin, width, y);
    label(svg, margin - 5, y + 4, short(tick), "end");
  }
  label(svg, margin, 10, "trace of each chain, thinned", "start");
  runs.forEach(([column, run], k) => {
    const left = margin + k * slot;
    label(svg, left + slot / 2, BASE + 16, column.length > slot / 6.5 ? `${column.slice(0, slot / 6.5 - 1)}…` : column);
    for (const chain of run.traces) {
      line(svg, `trace ${colour(column)}`, unpack(chain).map((y, n, all) => [left + (n / all.length) * (slot - 8), height(y)]));
    }
  });
}

function autocorrelation(svg, width, plot) {
  const margin = 14, at = (value) => height((value + 0.4) / 1.4), runs = Object.entries(plot.runs);
  label(svg, margin, 10, "autocorrelation, by lag", "start");
  for (const value of [0, 1]) {
    axis(svg, margin, width, at(value));
    label(svg, margin - 5, at(value) + 4, value, "end");
  }
  const last = unpack(runs[0][1].lags).length - 1, x = (lag) => margin + (lag / last) * (width - margin - 8);
  for (const lag of ticks(0, last, 4)) label(svg, x(lag), BASE + 16, lag);
  for (const [column, run] of runs) line(svg, colour(column), unpack(run.lags).map((y, lag) => [x(lag), at(Math.max(2 * y - 1, -0.4))]));
}

function draw(section) {
  const plot = plots[section.dataset.plot], holder = section.lastElementChild;
  holder.replaceChildren();
  const panels = [plot.bars ? bars : density, traces, autocorrelation].map((panel) => [panel, add(holder, "svg", { class: panel.name })]);
  const widths = panels.map(([, svg]) => svg.clientWidth);
  panels.forEach(([panel, svg], n) => panel(svg, widths[n], plot));
}

// A node is drawn when it comes into view, so that the page opens at once however many there are.
const sections = [...document.querySelectorAll(".plot")];
const watcher = new IntersectionObserver((entries) => entries.filter((entry) => entry.isIntersecting).forEach(({ target }) => {
  watcher.unobserve(target);
  draw(target);
}), { rootMargin: "600px" });
const watch = () => sections.forEach((section) => watcher.observe(section));
sections.slice(0, 12).forEach(draw);
watch();
addEventListener("resize", watch);
addEventListener("beforeprint", () => sections.forEach(draw));

document.getElementById("filter")?.addEventListener("input", ({ target }) => {
  for (const part of document.querySelectorAll("[data-node]")) part.hidden = !part.dataset.node.includes(target.value.trim());
});
