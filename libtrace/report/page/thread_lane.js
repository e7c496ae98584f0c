// The spans of one thread over time, each below the one that it lies in.

import { html, svg } from "./dom.js";
import { fitName, hueOf } from "./flame_tree.js";
import { formatTime } from "./units.js";

/**
 * @typedef {object} ThreadData
 * @property {string} name
 * @property {string} process Where there are several.
 * @property {[number, number, number][]} spans Time since the one before, duration, and the number of its name.
 *
 * @typedef {{begin: number, end: number, name: string, row: number}} PlacedSpan
 */

const SPAN_HEIGHT = 16;
const MOST_SPAN_ROWS = 14;
const SPAN_LETTER_WIDTH = 6.6;

/**
 * Each span takes the first row that is free.
 * @param {ThreadData["spans"]} packed
 * @param {string[]} names
 * @returns {PlacedSpan[]}
 */
function placeSpans(packed, names) {
  /** @type {number[]} */
  const busyUntil = [];
  let begin = 0;
  return packed.map(([gap, duration, name]) => {
    begin += gap;
    const free = busyUntil.findIndex((end) => end <= begin);
    const row = free < 0 ? busyUntil.length : free;
    busyUntil[row] = begin + duration;
    return { begin, end: begin + duration, name: names[name], row };
  });
}

export class ThreadLane {
  /**
   * @param {ThreadData} data
   * @param {string[]} names
   * @param {import("./time_view.js").TimeView} view
   */
  constructor(data, names, view) {
    this.data = data;
    this.view = view;
    this.spans = placeSpans(data.spans, names);
    const rows = 1 + this.spans.reduce((deepest, span) => Math.max(deepest, span.row), 0);
    /** @type {number | null} The row that the pointer is over. */
    this.row = null;
    this.readout = html("span", { class: "readout" });
    this.plot = svg("svg", { height: Math.min(rows, MOST_SPAN_ROWS) * SPAN_HEIGHT + 4, "aria-hidden": "true" });
    this.plot.addEventListener("pointermove", (event) => {
      const row = Math.floor((event.clientY - this.plot.getBoundingClientRect().top) / SPAN_HEIGHT);
      this.row = row < MOST_SPAN_ROWS - 1 ? row : null;
    });
    this.plot.addEventListener("pointerleave", () => (this.row = null));
    const deeper = rows > MOST_SPAN_ROWS ? `${MOST_SPAN_ROWS} of ${rows} levels` : "";
    const remarks = html("small", {}, [data.process, deeper].filter(Boolean).join(" · "));
    const name = html("span", { class: "name", title: data.name }, data.name, " ", remarks);
    const label = html("div", { class: "label" }, name, this.readout);
    this.element = html("div", { class: "lane thread" }, label, this.plot);
  }

  /** @param {number} width */
  draw(width) {
    const { view } = this;
    /** @type {Record<string, string>} */
    const paths = {};
    const labels = [];
    /** @type {number[]} */
    const drawnTo = [];
    for (const { begin, end, name, row } of this.spans) {
      if (end < view.from || begin > view.to || row >= MOST_SPAN_ROWS) continue;
      const left = view.x(begin, width);
      const across = view.x(end, width) - left;
      if (left + across <= (drawnTo[row] ?? 0)) continue;
      const shown = across > 4 ? across - 1 : Math.max(across, 1);
      drawnTo[row] = left + shown;
      const top = row * SPAN_HEIGHT;
      const box = `M${left.toFixed(1)},${top}h${shown.toFixed(1)}v${SPAN_HEIGHT - 1}H${left.toFixed(1)}Z`;
      paths[hueOf(name)] = (paths[hueOf(name)] ?? "") + box;
      const room = Math.floor((across - 6) / SPAN_LETTER_WIDTH);
      if (room < 4) continue;
      const fitted = fitName(name, room);
      const text = fitted.length > room ? `${fitted.slice(0, room - 1)}…` : fitted;
      labels.push(svg("text", { x: left + 3, y: top + 11.5 }, text));
    }
    const boxes = Object.entries(paths).map(([hue, d]) => svg("path", { class: `spans ${hue}`, d }));
    this.plot.replaceChildren(...boxes, ...labels, view.runMarks(width));
  }

  /** Names the span under the pointer, or else the innermost one at the cursor. */
  point() {
    const time = this.view.cursor;
    const open = time === null ? [] : this.spans.filter(({ begin, end }) => begin <= time && time < end);
    const span = open.find(({ row }) => row === this.row) ?? open.at(-1);
    this.readout.textContent = span ? `${span.name}: ${formatTime(span.end - span.begin)}` : "";
  }
}
