// Frames, series and threads on one axis. Every timeline of a page zooms together.

import { addControls, drawToWidth, html, showFew } from "./dom.js";
import { FrameLane } from "./frame_lane.js";
import { HitchPanel } from "./hitch_panel.js";
import { SeriesLane } from "./series_lane.js";
import { ThreadLane } from "./thread_lane.js";
import { TimeView, drawAxis, timeStage, zoomButtons } from "./time_view.js";

/**
 * @typedef {object} TimelineData
 * @property {number} length
 * @property {number[]} runs
 * @property {import("./series_lane.js").LaneData[]} lanes
 * @property {import("./series_lane.js").LaneData[]} [frames]
 * @property {import("./hitch_panel.js").Hitch[]} [hitches]
 * @property {number} [budget]
 */

const LANES_AT_FIRST = 5;

/** @type {TimeView | undefined} */
let sharedView;

/**
 * @param {HTMLElement} part
 * @param {TimeView} view
 * @param {HTMLElement} stage
 * @param {(FrameLane | SeriesLane | ThreadLane)[]} lanes
 * @returns {() => void} Draws them again.
 */
function mountLanes(part, view, stage, lanes) {
  const axis = html("div", { class: "axis" });
  stage.append(...lanes.map((lane) => lane.element), axis);
  part.append(stage);
  const shown = () => lanes.filter((lane) => !lane.element.hidden);
  const draw = () => {
    const width = stage.clientWidth;
    drawAxis(view, axis);
    for (const lane of shown()) lane.draw(width);
  };
  view.onZoom.push(draw);
  view.onPoint.push(() => shown().forEach((lane) => lane.point()));
  // Readings are spoken only while the keyboard moves the cursor.
  stage.addEventListener("keydown", () => shown()[0]?.readout.setAttribute("aria-live", "polite"));
  stage.addEventListener("blur", () => stage.querySelector("[aria-live]")?.removeAttribute("aria-live"));
  return () => {
    draw();
    view.point(view.cursor);
  };
}

/**
 * @param {HTMLElement} host
 * @param {TimelineData} data
 */
export function drawTimeline(host, { length, runs, lanes, frames = [], hitches = [], budget = 0 }) {
  const view = (sharedView ??= new TimeView(length, runs));
  const [framePart, seriesPart] = ["frame-part", "series-part"].map((name) => html("div", { class: name }));
  const panel = new HitchPanel(hitches, view);
  if (frames.length > 0) host.append(framePart, panel.element);
  host.append(seriesPart);
  host.classList.toggle("with-panel", frames.length > 0);

  const redraws = frames.map((data, place) => {
    const own = hitches.filter((hitch) => hitch.lane === place);
    const lane = new FrameLane(data, view, budget, own, panel);
    return mountLanes(framePart, view, timeStage(view, "Frame times", lane), [lane]);
  });
  if (lanes.length > 0) {
    const series = lanes.map((data) => new SeriesLane(data, view));
    const stage = timeStage(view, "Series over time", null);
    const redraw = mountLanes(seriesPart, view, stage, series);
    showFew(stage, () => series.map((lane) => [lane.element, lane.data.name]), LANES_AT_FIRST, "series", redraw);
    redraws.push(redraw);
  }
  addControls(host, ...zoomButtons(view));
  const parting = runs.length > 1 ? "Dotted lines part the runs. " : "";
  const choosing = frames.length > 0 ? ", and click a frame for its spans" : "";
  const keys = `Keys: ← → move, ${frames.length > 0 ? "Enter opens, " : ""}+ − zoom, Esc resets.`;
  host.after(html("p", { class: "note" }, `${parting}Drag to zoom${choosing}. ${keys}`));
  drawToWidth(seriesPart, () => redraws.forEach((redraw) => redraw()));
  panel.step(0);
}

/**
 * @param {HTMLElement} host
 * @param {{length: number, runs: number[], threads: import("./thread_lane.js").ThreadData[], names: string[]}} data
 */
export function drawThreads(host, { length, runs, threads, names }) {
  const view = (sharedView ??= new TimeView(length, runs));
  const lanes = threads.map((data) => new ThreadLane(data, names, view));
  const stage = timeStage(view, "Spans over time", null);
  const redraw = mountLanes(host, view, stage, lanes);
  /** @type {[HTMLElement, string][]} A thread is found by its name, or by that of a span. */
  const items = lanes.map(({ element, data, spans }) => [
    element,
    [data.name, data.process, ...new Set(spans.map((span) => span.name))].join("\n"),
  ]);
  showFew(stage, () => items, LANES_AT_FIRST, "threads", redraw);
  addControls(host, ...zoomButtons(view));
  host.after(html("p", { class: "note" }, "Drag to zoom. Keys: ← → move, + − zoom, Esc resets."));
  drawToWidth(host, redraw);
}
