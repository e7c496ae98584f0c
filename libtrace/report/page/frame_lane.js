// Frame times as bars against the budget, with a button over each hitch.

import { button, clamp, html, svg } from "./dom.js";
import { cellsInView, placeAt, unpackCells } from "./series_lane.js";
import { GUTTER } from "./time_view.js";
import { formatTick, formatTime, formatValue, roundTicks } from "./units.js";

/** @typedef {import("./hitch_panel.js").Hitch} Hitch */

const FRAMES_HEIGHT = 190;
const MARKER_SIZE = 24;
const MOST_MARKERS = 12;

export class FrameLane {
  /**
   * @param {import("./series_lane.js").LaneData} data
   * @param {import("./time_view.js").TimeView} view
   * @param {number} budget
   * @param {Hitch[]} hitches Of this lane, slowest first.
   * @param {import("./hitch_panel.js").HitchPanel} panel
   */
  constructor(data, view, budget, hitches, panel) {
    this.view = view;
    this.budget = budget;
    this.hitches = hitches;
    this.panel = panel;
    this.cells = unpackCells(data.cells);
    /** @type {Map<Hitch, HTMLElement>} */
    this.markers = new Map();
    this.readout = html("span", { class: "readout" });
    this.plot = svg("svg", { height: FRAMES_HEIGHT, "aria-hidden": "true" });
    this.overlay = html("div", { class: "markers" });
    this.key = html("small", { class: "budget" });
    const name = html("span", { class: "name" }, "Frame time ", html("small", {}, data.process), this.key);
    const label = html("div", { class: "label" }, name, this.readout);
    this.element = html("div", { class: "lane frames" }, label, this.overlay, this.plot);
  }

  /**
   * One very long frame must not flatten the rest, nor a budget that is far above them all.
   * @param {number[]} durations
   */
  ceiling(durations) {
    const sorted = [...durations].sort((first, second) => first - second);
    const slowest = sorted.at(-1) ?? this.budget;
    const usual = sorted[Math.floor(0.9 * (sorted.length - 1))] ?? 0;
    const withBudget = this.budget <= 10 * slowest ? Math.max(slowest, 1.15 * this.budget) : slowest;
    const ordinary = Math.max(usual, this.budget);
    return Math.max(withBudget > 20 * ordinary ? 8 * ordinary : withBudget, 1);
  }

  /** @param {number} width */
  draw(width) {
    const { view, budget } = this;
    const cells = cellsInView(this.cells, view).filter((cell) => cell.end >= view.from);
    const top = this.ceiling(cells.map((cell) => cell.high));
    /** @param {number} time */
    const y = (time) => FRAMES_HEIGHT - clamp(time / top, 0, 1) * (FRAMES_HEIGHT - MARKER_SIZE);
    const hasGaps =
      cells.length > 0 && (width * (cells[cells.length - 1].end - cells[0].begin)) / view.span > 5 * cells.length;
    const bars = { within: "", over: "", fastest: "", torn: "" };
    for (const cell of cells) {
      const left = Math.min(Math.round(view.x(cell.begin, width)), width - 1);
      const across = Math.max(Math.round(view.x(cell.end, width)) - left - Number(hasGaps), 1);
      /** @type {(from: number, to: number) => string} */
      const bar = (from, to) => `M${left},${y(from)}V${Math.min(y(to), y(from) - 1)}h${across}V${y(from)}Z`;
      bars.within += bar(0, cell.high);
      if (cell.high > budget) bars.over += bar(budget, cell.high);
      if (cell.high > top) bars.torn += [10, 17].map((down) => `M${left},${y(top) + down}l${across},-3`).join("");
      if (cell.count > 1) bars.fastest += bar(0, Math.min(cell.low, budget));
    }
    const scale = roundTicks(0, top, 5)
      .values.slice(1)
      .flatMap((time) => [
        svg("path", { class: "grid", d: `M${GUTTER},${Math.round(y(time)) + 0.5}H${width}` }),
        svg("text", { x: GUTTER - 8, y: y(time) + 4, "text-anchor": "end" }, formatTick(time, "ns")),
      ]);
    const fits = budget <= top;
    const cut = bars.torn ? `; bars stop at ${formatTime(top)}` : "";
    this.key.textContent = `budget ${formatTime(budget)}${fits ? cut : ", far above"}`;
    this.plot.replaceChildren(
      ...scale,
      ...Object.entries(bars).map(([name, d]) => svg("path", { class: name, d })),
      svg("path", { class: "limit", d: fits ? `M${GUTTER},${y(budget)}H${width}` : "" }),
      view.runMarks(width),
    );
    this.placeMarkers(width, y);
  }

  /**
   * Over the slowest frame in view, and those over the budget that there is room for.
   * @param {number} width
   * @param {(time: number) => number} y
   */
  placeMarkers(width, y) {
    const { view } = this;
    /** @type {{hitch: Hitch, x: number}[]} */
    const placed = [];
    for (const hitch of this.hitches) {
      if (placed.length === MOST_MARKERS || (placed.length > 0 && hitch.duration <= this.budget)) break;
      if (hitch.begin > view.to || hitch.begin + hitch.duration < view.from) continue;
      const x = (view.x(hitch.begin, width) + view.x(hitch.begin + hitch.duration, width)) / 2;
      if (placed.every((other) => Math.abs(other.x - x) >= MARKER_SIZE)) placed.push({ hitch, x });
    }
    this.markers.clear();
    for (const { hitch, x } of placed.sort((first, second) => first.x - second.x)) {
      const label = `Frame ${hitch.index}, ${formatTime(hitch.duration)}`;
      const marker = button("", () => this.panel.open(hitch), { class: "marker", "aria-label": label, title: label });
      marker.style.left = `${x}px`;
      marker.style.top = `${y(hitch.duration)}px`;
      this.markers.set(hitch, marker);
    }
    this.overlay.replaceChildren(...this.markers.values());
  }

  point() {
    for (const [hitch, marker] of this.markers) marker.setAttribute("aria-pressed", String(hitch === this.panel.hitch));
    const time = this.view.cursor;
    const cell = time === null ? undefined : this.cells[placeAt(this.cells, time)];
    const among = cell && cell.count > 1 ? `, the slowest of ${formatValue(cell.count, "")}` : "";
    this.readout.textContent = cell ? `frame ${cell.mark}: ${formatTime(cell.high)}${among}` : "";
  }

  /**
   * @param {number} time
   * @param {number} direction
   */
  next(time, direction) {
    const cell = this.cells[clamp(placeAt(this.cells, time) + direction, 0, this.cells.length - 1)];
    return (cell.begin + cell.end) / 2;
  }

  /**
   * Opens the frame that the readout names at this moment.
   * @param {number} time
   */
  choose(time) {
    const cell = this.cells[Math.max(placeAt(this.cells, time), 0)];
    const hitch = this.hitches.find(
      ({ begin, index }) => Number(index) === cell.mark && begin >= cell.begin && begin <= cell.end,
    );
    if (hitch) this.panel.open(hitch);
    else this.panel.openUnkept(cell);
  }
}
