// One metric's value in each run of both sides, in the order of the runs.

import { html, svg } from "./dom.js";
import { formatTick, formatValue, roundTicks } from "./units.js";

const RUN_SHAPES = {
  base: "m-3.5,0a3.5,3.5 0 0 0 7,0a3.5,3.5 0 0 0 -7,0",
  head: "m0,-4.5l4.5,4.5l-4.5,4.5l-4.5,-4.5z",
};

/** @param {import("./forest.js").MetricData} metric */
export function runsChart(metric) {
  const [left, right, top, bottom] = [62, 292, 10, 190];
  const points = [...metric.base, ...metric.head];
  const values = points.map(([, value]) => value);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const margin = Math.max((most - least) * 0.12, Math.abs(most) * 0.02) || 1;
  const [low, high] = [least >= 0 ? Math.max(least - margin, 0) : least - margin, most + margin];
  const lastRun = Math.max(...points.map(([run]) => run));
  /** @param {number} run */
  const x = (run) => left + ((right - left) * (run - 0.5)) / lastRun;
  /** @param {number} value */
  const y = (value) => bottom - ((bottom - top) * (value - low)) / (high - low);

  const chart = svg("svg", { viewBox: "0 0 296 212", role: "img", "aria-label": "The value in each run" });
  for (const value of roundTicks(low, high, 5).values) {
    const label = formatTick(Number(value.toPrecision(12)), metric.unit);
    chart.append(
      svg("path", { class: "grid", d: `M${left},${y(value)}H${right}` }),
      svg("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, label),
    );
  }
  chart.append(svg("path", { class: "rule", d: `M${left},${bottom}H${right}` }));
  for (const run of new Set([1, lastRun])) {
    const where = { x: x(run), y: bottom + 16, "text-anchor": run > 999 ? "end" : "middle" };
    chart.append(svg("text", where, run === 1 ? "run 1" : String(run)));
  }

  const legend = html("ul", { class: "legend" });
  for (const side of /** @type {const} */ (["base", "head"])) {
    const median = side === "base" ? metric.baseMedian : metric.headMedian;
    chart.append(svg("path", { class: `median ${side}`, d: `M${left},${y(median)}H${right}` }));
    for (const [run, value] of metric[side]) {
      const title = svg("title", {}, `${side}, run ${run}: ${formatValue(value, metric.unit)}`);
      chart.append(svg("path", { class: `run ${side}`, d: `M${x(run)},${y(value)}${RUN_SHAPES[side]}` }, title));
    }
    const own = metric[side].map(([, value]) => value);
    const [lowest, middle, highest] = [Math.min(...own), median, Math.max(...own)].map((value) =>
      formatValue(value, metric.unit),
    );
    const key = svg(
      "svg",
      { width: 26, height: 12, "aria-hidden": "true" },
      svg("path", { class: `median ${side}`, d: "M0,6H26" }),
      svg("path", { class: `run ${side}`, d: `M13,6${RUN_SHAPES[side]}` }),
    );
    const range = lowest === highest ? "" : ` (${lowest} to ${highest})`;
    legend.append(html("li", {}, key, html("span", {}, html("b", {}, `${side} ${middle}`), range)));
  }
  return [chart, legend];
}
