// One metric over a history of captures, with its fitted level and the place of a change.

import { clamp, drawToWidth, html, svg } from "./dom.js";
import { formatTick, formatValue, roundTicks } from "./units.js";

/**
 * @typedef {[point: number, name: string, measured: number, adjusted: number, fitted: number | null]} HistoryDot
 * @typedef {{unit: string, hasPeers: boolean, verdict: string, from?: number, to?: number,
 *   dots: HistoryDot[]}} HistoryData
 */

const HISTORY_HEIGHT = 220;

/**
 * The scale follows the values that count, so that an outlier does not flatten them. A change's own dots count too.
 * @param {HistoryData} data
 */
function historyRange(data) {
  const last = data.dots[data.dots.length - 1];
  const counted = data.dots.filter((dot) => dot[4] !== null || dot[0] === data.to || dot === last);
  const values = counted.map(([, , , adjusted]) => adjusted);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const margin = Math.max((most - least) * 0.35, Math.abs(most) * 0.01) || 1;
  return [least >= 0 ? Math.max(least - margin, 0) : least - margin, most + margin];
}

/**
 * @param {HistoryData} data
 * @param {number} width
 */
function historyPlot(data, width) {
  const [left, right, top, bottom] = [62, width - 4, 8, HISTORY_HEIGHT - 22];
  const [low, high] = historyRange(data);
  const [first, last] = [data.dots[0], data.dots[data.dots.length - 1]];
  const pitch = (right - left) / (last[0] - first[0] + 1);
  const x = (/** @type {number} */ point) => clamp(left + pitch * (point - first[0] + 0.5), left, right);
  const y = (/** @type {number} */ value) => bottom - (bottom - top) * clamp((value - low) / (high - low), 0, 1);

  const plot = svg("svg", { width, height: HISTORY_HEIGHT, role: "img", "aria-label": "The value in each capture" });
  if (data.from !== undefined && data.to !== undefined) {
    const band = { x: x(data.from), y: top, width: Math.max(x(data.to) - x(data.from), 2), height: bottom - top };
    plot.append(svg("rect", { class: "place", ...band }));
  }
  for (const value of roundTicks(low, high, 5).values) {
    const label = formatTick(Number(value.toPrecision(12)), data.unit);
    plot.append(
      svg("path", { class: "grid", d: `M${left},${y(value)}H${right}` }),
      svg("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, label),
    );
  }
  const room = Math.floor((right - left) / 14);
  const shortened = (/** @type {string} */ name) => (name.length > room ? `…${name.slice(1 - room)}` : name);
  plot.append(
    svg("path", { class: "rule", d: `M${left},${bottom}H${right}` }),
    svg("text", { x: left, y: bottom + 16 }, shortened(first[1])),
    svg("text", { x: right, y: bottom + 16, "text-anchor": "end" }, shortened(last[1])),
  );
  const level = data.dots.flatMap(([point, , , , fitted]) => (fitted === null ? [] : [`${x(point)},${y(fitted)}`]));
  plot.append(svg("polyline", { class: "level", points: level.join(" ") }));
  const radius = clamp(pitch / 2, 1.5, 3.5);
  for (const [point, name, measured, adjusted, fitted] of data.dots) {
    const shown = formatValue(adjusted, data.unit);
    const words = data.hasPeers ? `${shown}, measured as ${formatValue(measured, data.unit)}` : shown;
    if (data.hasPeers && measured >= low && measured <= high) {
      plot.append(svg("path", { class: "measured", d: `M${x(point) - radius},${y(measured)}h${2 * radius}` }));
    }
    const dot = { class: fitted === null ? "dot outlier" : "dot", cx: x(point), cy: y(adjusted), r: radius };
    plot.append(svg("circle", dot, svg("title", {}, `${name}: ${words}`)));
  }
  return plot;
}

/**
 * @param {HTMLElement} host
 * @param {HistoryData} data
 */
export function drawHistory(host, data) {
  /** @type {(mark: SVGElement, words: string) => HTMLElement} */
  const key = (mark, words) =>
    html("li", {}, svg("svg", { width: 16, height: 12, "aria-hidden": "true" }, mark), words);
  const dot = (/** @type {string} */ style) => svg("circle", { class: style, cx: 8, cy: 6, r: 3.5 });
  const legend = html("ul", { class: "legend" }, key(dot("dot"), data.hasPeers ? "at the usual pace" : "a capture"));
  if (data.hasPeers) legend.append(key(svg("path", { class: "measured", d: "M4,6h8" }), "as measured"));
  if (data.dots.some(([, , , , fitted]) => fitted === null)) legend.append(key(dot("dot outlier"), "outlier"));
  legend.append(key(svg("path", { class: "level", d: "M0,6H16" }), "fitted level"));
  if (data.from !== undefined) legend.append(key(svg("rect", { class: "place", width: 16, height: 12 }), "the change"));
  const stage = html("div");
  host.dataset.verdict = data.verdict;
  host.append(stage, legend);
  drawToWidth(host, () => stage.replaceChildren(historyPlot(data, Math.max(host.clientWidth, 200))));
}
