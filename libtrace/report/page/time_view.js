// The stretch of time that every lane shows, and the ways to move through it.

import { button, clamp, html, onKeys, svg } from "./dom.js";
import { formatMoment, roundTicks } from "./units.js";

// Pixels to the left of a plot, for its scale.
export const GUTTER = 64;

export class TimeView {
  /**
   * @param {number} length
   * @param {number[]} runs Where each starts.
   */
  constructor(length, runs) {
    this.length = Math.max(length, 1);
    this.runs = runs;
    this.from = 0;
    this.to = this.length;
    /** @type {number | null} */
    this.cursor = null;
    /** @type {[number, number] | null} The chosen frame. */
    this.chosen = null;
    /** @type {(() => void)[]} */
    this.onZoom = [];
    /** @type {(() => void)[]} */
    this.onPoint = [];
  }

  get span() {
    return this.to - this.from;
  }

  /**
   * @param {number} from
   * @param {number} span
   */
  show(from, span) {
    const kept = clamp(span, Math.min(Math.max(100, this.length * 1e-9), this.length), this.length);
    this.from = clamp(from, 0, this.length - kept);
    this.to = this.from + kept;
    for (const redraw of [...this.onZoom, ...this.onPoint]) redraw();
  }

  /** @param {number} factor */
  zoom(factor) {
    const wanted = this.cursor ?? this.chosen?.[0] ?? -1;
    const fixed = wanted >= this.from && wanted <= this.to ? wanted : this.from + this.span / 2;
    this.show(fixed - (fixed - this.from) / factor, this.span / factor);
  }

  /** @param {number} time */
  reveal(time) {
    if (time < this.from || time > this.to) this.show(time - this.span / 2, this.span);
  }

  /** @param {number | null} time */
  point(time) {
    this.cursor = time;
    for (const redraw of this.onPoint) redraw();
  }

  /**
   * @param {number} time
   * @param {number} width Of the lane, with its gutter.
   */
  x(time, width) {
    return GUTTER + clamp((time - this.from) / this.span, 0, 1) * (width - GUTTER);
  }

  /** @param {number} width */
  ticks(width) {
    return roundTicks(this.from, this.to, Math.max(2, Math.floor((width - GUTTER) / 90)));
  }

  /** @param {number} width */
  runMarks(width) {
    const inside = this.runs.filter((start) => start > this.from && start < this.to);
    return svg("path", { class: "run-start", d: inside.map((start) => `M${this.x(start, width)},0V999`).join("") });
  }
}

/**
 * @param {TimeView} view
 * @param {HTMLElement} axis
 */
export function drawAxis(view, axis) {
  const width = axis.clientWidth;
  const { step, values } = view.ticks(width);
  const marks = values.flatMap((time) => {
    const x = view.x(time, width);
    const text = time === 0 ? "0" : formatMoment(time, step, view.to);
    const label = svg("text", { x, y: 17, "text-anchor": x > width - 3.5 * text.length ? "end" : "middle" }, text);
    return [svg("path", { class: "rule", d: `M${x},0v5` }), label];
  });
  const line = svg("path", { class: "rule", d: `M${GUTTER},0.5H${width}` });
  axis.replaceChildren(svg("svg", { height: 22, "aria-hidden": "true" }, line, ...marks));
}

/** @param {TimeView} view */
export function zoomButtons(view) {
  return [
    button("−", () => view.zoom(1 / 2), { "aria-label": "Zoom out" }),
    button("+", () => view.zoom(2), { "aria-label": "Zoom in" }),
    button("Reset", () => view.show(0, view.length)),
  ];
}

/**
 * @typedef {object} Stops What the cursor of a stage can stop at and choose.
 * @property {(time: number, direction: number) => number} next
 * @property {(time: number) => void} choose
 */

/**
 * Holds lanes, shows the cursor and the chosen frame across them, and zooms to what is dragged over.
 * @param {TimeView} view
 * @param {string} label
 * @param {Stops | null} stops
 */
export function timeStage(view, label, stops) {
  const [cursor, chosen, dragged] = ["cursor", "chosen", "dragged"].map((name) => html("div", { class: name }));
  const stage = html(
    "div",
    { class: "stage", tabindex: 0, role: "group", "aria-label": label },
    chosen,
    dragged,
    cursor,
  );
  /** @type {(band: HTMLElement, times: [number, number] | null) => void} */
  const place = (band, times) => {
    band.hidden = !times || times[1] < view.from || times[0] > view.to;
    if (!times) return;
    const [left, right] = times.map((time) => view.x(time, stage.clientWidth));
    band.style.left = `${left}px`;
    band.style.width = `${right - left}px`;
  };
  place(dragged, null);
  const perPixel = () => view.span / (stage.clientWidth - GUTTER);
  const moment = cursor.appendChild(html("span"));
  view.onPoint.push(() => {
    moment.textContent = view.cursor === null ? "" : formatMoment(view.cursor, perPixel(), view.to);
    // The label slides along the line, so that it stays inside the stage at either end.
    moment.style.translate = `${(-100 * ((view.cursor ?? 0) - view.from)) / view.span}%`;
    place(cursor, view.cursor === null ? null : [view.cursor, view.cursor]);
    place(chosen, view.chosen);
  });

  /** @param {MouseEvent} event */
  const timeOf = (event) =>
    clamp(view.from + (event.clientX - stage.getBoundingClientRect().left - GUTTER) * perPixel(), view.from, view.to);
  /** @type {number | null} */
  let grip = null;
  /** @type {(time: number) => [number, number] | null} */
  const dragTo = (time) =>
    grip !== null && Math.abs(time - grip) > 5 * perPixel() ? [Math.min(grip, time), Math.max(grip, time)] : null;
  const release = () => {
    grip = null;
    place(dragged, null);
  };
  stage.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || (event.target instanceof Element && event.target.closest("button"))) return;
    grip = timeOf(event);
    stage.setPointerCapture(event.pointerId);
  });
  stage.addEventListener("pointermove", (event) => {
    view.point(timeOf(event));
    place(dragged, dragTo(timeOf(event)));
  });
  stage.addEventListener("pointerup", (event) => {
    const range = dragTo(timeOf(event));
    if (range) view.show(range[0], range[1] - range[0]);
    else if (grip !== null) stops?.choose(grip);
    release();
  });
  stage.addEventListener("pointercancel", release);
  stage.addEventListener("pointerleave", () => view.point(null));
  stage.addEventListener("blur", () => view.point(null));

  /** @param {number} direction */
  const step = (direction) => {
    const now = view.cursor ?? view.chosen?.[0] ?? view.from;
    const time = clamp(stops?.next(now, direction) ?? now + (direction * view.span) / 50, 0, view.length);
    view.reveal(time);
    view.point(time);
  };
  onKeys(stage, {
    ArrowLeft: () => step(-1),
    ArrowRight: () => step(1),
    "+": () => view.zoom(2),
    "=": () => view.zoom(2),
    "-": () => view.zoom(1 / 2),
    Escape: () => view.show(0, view.length),
    Enter: () => stops?.choose(view.cursor ?? view.chosen?.[0] ?? view.from),
  });
  return stage;
}
