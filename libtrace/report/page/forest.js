// Turns the table of metrics into a forest plot: each change with its interval, beside the runs of the chosen one.

import { button, clamp, html, svg } from "./dom.js";
import { markInFlames } from "./flame.js";
import { runsChart } from "./runs.js";

/**
 * @typedef {object} MetricData Changes are ratios minus one.
 * @property {string} name As the flame graphs have it.
 * @property {string} measure What was measured of it, unless the name says so.
 * @property {string} unit
 * @property {number | null} change
 * @property {number | null} low
 * @property {number | null} high
 * @property {number | null} threshold
 * @property {number} baseMedian
 * @property {number} headMedian
 * @property {[number, number][]} base Run and value.
 * @property {[number, number][]} head
 */

const FOREST_ROW = 42;

/**
 * How far the plot reaches each way: past the changes that were found and past most intervals, but not past doubling.
 * @param {MetricData[]} metrics
 * @param {string[]} verdicts
 */
function forestReach(metrics, verdicts) {
  const found = metrics.filter((_, row) => verdicts[row] === "regressed" || verdicts[row] === "improved");
  const ends = metrics.slice(0, 12).map(({ low, high }) => Math.max(-(low ?? 0), high ?? 0));
  const usual = ends.sort((first, second) => first - second)[Math.floor(ends.length / 2)] ?? 0;
  const wanted = Math.max(1.2 * usual, ...found.map(({ change }) => 1.25 * Math.abs(change ?? 0)));
  return [0.1, 0.2, 0.3, 0.5].find((reach) => reach >= wanted) ?? 1;
}

/**
 * @param {number} change
 * @param {number} reach
 */
function forestX(change, reach) {
  return `${50 + 47 * clamp(change / reach, -1, 1)}%`;
}

/**
 * @param {MetricData} metric
 * @param {number} reach
 */
function intervalPlot({ change, low, high, threshold }, reach) {
  const y = FOREST_ROW / 2;
  /** @type {(at: number, style: string, d: string) => Element} */
  const mark = (at, style, d) => svg("svg", { x: forestX(at, reach), y }, svg("path", { class: style, d }));
  /** @param {number} end */
  const cap = (end) =>
    mark(end, "interval", Math.abs(end) <= reach ? "M0,-4v8" : end > 0 ? "M-4,-4l4,4l-4,4" : "M4,-4l-4,4l4,4");
  // A long name makes its row taller, so these lines run on until the cell cuts them off.
  const upright = "M0,-600V600";
  const plot = svg("svg", { height: FOREST_ROW, "aria-hidden": "true" }, mark(0, "zero", upright));
  if (threshold !== null && Math.abs(threshold) <= reach) plot.append(mark(threshold, "threshold", upright));
  if (low !== null && high !== null && low < high) {
    const [x1, x2] = [low, high].map((end) => forestX(end, reach));
    plot.append(svg("line", { class: "interval", x1, x2, y1: y, y2: y }), cap(low), cap(high));
  }
  if (change === null) return plot;
  const beyond = change > 0 ? "M-6,-5l9,5l-9,5z" : "M6,-5l-9,5l9,5z";
  plot.append(mark(change, "estimate", Math.abs(change) <= reach ? "M-4,0a4,4 0 0 0 8,0a4,4 0 0 0 -8,0" : beyond));
  return plot;
}

/** @param {number} reach */
function forestScale(reach) {
  const labels = [-reach, 0, reach].map((change, place) => {
    const where = { x: forestX(change, reach), y: 12, "text-anchor": ["start", "middle", "end"][place] };
    return svg("text", where, change === 0 ? "0" : `${change > 0 ? "+" : "−"}${Math.round(100 * reach)}%`);
  });
  return svg("svg", { height: 16, "aria-hidden": "true" }, ...labels);
}

/**
 * "Frame > Physics (CPU time)" has the name Physics, and the remark "CPU time, in Frame".
 * @param {string} label
 * @param {string} measure
 */
function splitLabel(label, measure) {
  const path = (measure ? label.slice(0, -` (${measure})`.length) : label).split(" > ");
  const name = path.pop() ?? "";
  return [name, [measure, path.length > 0 && `in ${path.join(" > ")}`].filter(Boolean).join(", ")];
}

/**
 * @param {HTMLElement} host
 * @param {{rows: MetricData[]}} data For each row of the table that follows: a metric's label, then its verdict.
 */
export function drawForest(host, data) {
  const frame = host.parentElement?.querySelector(".table");
  const [heading, ...rows] = frame?.querySelectorAll("tr") ?? [];
  if (!frame || rows.length === 0) return;
  const verdicts = rows.map((row) => row.cells[1].textContent ?? "");
  const reach = forestReach(data.rows.slice(0, rows.length), verdicts);
  const panel = html("aside", { class: "panel runs", "aria-label": "The runs of the chosen metric" });
  heading.cells[1].after(html("th", { class: "plot", scope: "col", "aria-label": "interval" }, forestScale(reach)));

  const choices = rows.map((row, place) => {
    const label = row.cells[0].textContent ?? "";
    const [name, remark] = splitLabel(label, data.rows[place].measure);
    const choose = () => {
      frame.querySelector("[aria-current]")?.removeAttribute("aria-current");
      row.setAttribute("aria-current", "true");
      panel.replaceChildren(
        html("h3", {}, name),
        html("p", { class: "where" }, remark),
        ...runsChart(data.rows[place]),
      );
      const graph = markInFlames(data.rows[place].name);
      if (graph) panel.append(button("Show in the flame graph", () => graph.focus()));
    };
    const opener = button(name, () => {}, { title: label });
    opener.append(" ", html("small", {}, remark));
    row.cells[0].replaceChildren(opener);
    row.cells[1].replaceChildren(html("span", { class: "verdict" }, verdicts[place]));
    row.cells[1].after(html("td", { class: "plot" }, intervalPlot(data.rows[place], reach)));
    row.dataset.verdict = verdicts[place];
    row.addEventListener("click", () => {
      choose();
      panel.classList.add("asked-for");
      row.scrollIntoView({ block: "nearest" });
    });
    return choose;
  });
  host.classList.add("with-panel");
  host.append(html("div", { class: "plot-part" }, frame), panel);
  const key = "A dot is the change from base to head, a bar its interval, and the dashed line the threshold. ";
  host.after(
    html(
      "p",
      { class: "note" },
      key + "An advisory metric is undecided, and a pass does not wait for it. Choose a row to see its runs.",
    ),
  );
  queueMicrotask(choices[0]); // Once the flame graphs have been drawn.
}
