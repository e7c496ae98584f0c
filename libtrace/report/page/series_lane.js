// One series over time: a level as steps, a cumulative one as its rate, and a capacity as a line above it.

import { html, svg } from "./dom.js";
import { GUTTER } from "./time_view.js";
import { formatTick, formatValue } from "./units.js";

/**
 * @typedef {import("./time_view.js").TimeView} TimeView
 *
 * @typedef {object} LaneData
 * @property {string} name
 * @property {string} process Where several have a lane of this name.
 * @property {string} unit
 * @property {boolean} rate
 * @property {boolean} estimated
 * @property {number[][]} cells Time since the one before, length, high; then mark; then low, last and count.
 * @property {number[][]} capacity
 *
 * @typedef {object} Cell One value, or several that were merged.
 * @property {number} begin
 * @property {number} end
 * @property {number} high
 * @property {number} mark The index of the slowest frame.
 * @property {number} low
 * @property {number} last
 * @property {number} count
 */

const SERIES_HEIGHT = 40;

/**
 * @param {number[][]} packed
 * @returns {Cell[]}
 */
export function unpackCells(packed) {
  let begin = 0;
  return packed.map(([gap, length, high, mark = 0, low = high, last = high, count = 1]) => {
    begin += gap;
    return { begin, end: begin + length, high, mark, low, last, count };
  });
}

/**
 * The place of the last cell that begins by this time, or -1.
 * @param {Cell[]} cells
 * @param {number} time
 */
export function placeAt(cells, time) {
  let [low, high] = [0, cells.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (cells[middle].begin <= time) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/**
 * @param {Cell[]} cells
 * @param {TimeView} view
 */
export function cellsInView(cells, view) {
  return cells.slice(Math.max(placeAt(cells, view.from), 0), placeAt(cells, view.to) + 1);
}

/**
 * A level holds until the next reading of its run. A rate is known only between two readings.
 * @param {Cell[]} cells
 * @param {number[]} runs
 * @returns {(Cell & {until: number})[]}
 */
function heldLevels(cells, runs) {
  return cells.map((cell, place) => {
    const next = cells.at(place + 1)?.begin ?? cell.end;
    return { ...cell, until: runs.some((start) => start > cell.end && start <= next) ? cell.end : next };
  });
}

export class SeriesLane {
  /**
   * @param {LaneData} data
   * @param {TimeView} view
   */
  constructor(data, view) {
    this.data = data;
    this.view = view;
    const cells = unpackCells(data.cells);
    this.cells = data.rate ? cells.map((cell) => ({ ...cell, until: cell.end })) : heldLevels(cells, view.runs);
    this.capacity = unpackCells(data.capacity);
    this.range = "";
    this.readout = html("span", { class: "readout" });
    this.plot = svg("svg", { height: SERIES_HEIGHT, "aria-hidden": "true" });
    const remarks = [data.rate ? "per second" : "", data.process].filter(Boolean).join(" · ");
    const name = html("span", { class: "name", title: data.name }, data.name, " ", html("small", {}, remarks));
    this.element = html("div", { class: "lane" }, html("div", { class: "label" }, name, this.readout), this.plot);
  }

  /**
   * @param {number} low
   * @param {number} high
   */
  between(low, high) {
    const [first, second] = [low, high].map(
      (value) => (this.data.estimated ? "~" : "") + formatValue(value, this.data.unit),
    );
    return (first === second ? first : `${first} to ${second}`) + (this.data.rate ? "/s" : "");
  }

  /** @param {number} width */
  draw(width) {
    const { view, data } = this;
    const cells = this.cells.filter((cell) => cell.until >= view.from && cell.begin <= view.to);
    const limits =
      this.capacity.length > 0 && view.to < this.capacity[0].begin
        ? [this.capacity[0]]
        : cellsInView(this.capacity, view);
    this.range = "no readings";
    this.plot.replaceChildren();
    if (cells.length === 0) return;
    const low = Math.min(...cells.map((cell) => cell.low));
    const high = Math.max(...cells.map((cell) => cell.high));
    this.range = this.between(low, high);

    const fromZero = low >= 0 && (data.rate || data.unit === "ns" || limits.length > 0 || low <= high / 2);
    const bottom = fromZero ? 0 : low;
    const top = Math.max(high, ...limits.map((cell) => cell.high));
    const [floor, ceiling] = [SERIES_HEIGHT - 5, 6];
    /** @param {number} value */
    const y = (value) =>
      floor - (floor - ceiling) * (top > bottom ? (value - bottom) / (top - bottom) : top === 0 ? 0 : 0.5);
    /** @param {number} time */
    const x = (time) => view.x(time, width).toFixed(1);

    let [line, area, spread] = ["", "", ""];
    cells.forEach((cell, place) => {
      const [left, middle, right] = [cell.begin, cell.end, cell.until].map(x);
      const joined = place > 0 && cells[place - 1].until >= cell.begin;
      line += `${joined ? "L" : "M"}${left},${y(cell.high)}H${middle}V${y(cell.last)}H${right}`;
      if (cell.low < cell.high) spread += `M${left},${y(cell.low)}V${y(cell.high)}H${middle}V${y(cell.low)}Z`;
      area += `M${left},${floor}V${y(cell.high)}H${middle}V${y(cell.last)}H${right}V${floor}Z`;
    });
    const limit = limits
      .map((cell, place) => (place > 0 ? `H${x(cell.begin)}V` : `M${GUTTER},`) + y(cell.high))
      .join("");
    const scale = [...new Set([top, bottom])].map((value) =>
      svg("text", { x: GUTTER - 8, y: y(value) + 4, "text-anchor": "end" }, formatTick(value, data.unit)),
    );
    this.plot.append(
      svg("path", { class: "grid", d: `M${GUTTER},${floor + 0.5}H${width}` }),
      svg("path", { class: "area", d: fromZero ? area : "" }),
      svg("path", { class: "spread", d: spread }),
      svg("path", { class: "series", d: line }),
      svg("path", { class: "limit", d: limit && `${limit}H${width}` }),
      view.runMarks(width),
      ...scale,
    );
  }

  point() {
    const time = this.view.cursor;
    const cell = time === null ? undefined : this.cells[placeAt(this.cells, time)];
    const limit = this.capacity.at(Math.max(placeAt(this.capacity, time ?? this.view.to), 0));
    let text = time === null ? this.range : "no reading";
    if (time !== null && cell && time <= cell.until + this.view.span / 200)
      text = time <= cell.end ? this.between(cell.low, cell.high) : this.between(cell.last, cell.last);
    this.readout.textContent = limit ? `${text}, of a capacity of ${formatValue(limit.high, this.data.unit)}` : text;
  }
}
