// What one slow frame spent its time on, against a typical frame.

import { button, html } from "./dom.js";
import { formatMoment, formatTime, formatValue } from "./units.js";

/**
 * @typedef {object} Hitch
 * @property {number} lane
 * @property {number} begin
 * @property {number} duration
 * @property {number} run
 * @property {string} index
 * @property {string} thread Its own; empty if it has none, or that has no spans.
 * @property {HitchRow[]} spans
 * @property {HitchRow[]} states What its own thread was doing.
 * @property {number} more Spans that are not listed.
 * @property {string[]} functions
 * @property {string[]} gauges
 *
 * @typedef {[string, number, number, string]} HitchRow
 * Name, self time, self time in a typical frame, and its thread unless that is the frame's own.
 */

/**
 * @param {string} heading
 * @param {HitchRow[]} spans
 * @param {number} longest What a whole bar stands for.
 * @param {string} figure The title of the first time.
 */
function growthTable(heading, spans, longest, figure = "self") {
  const rows = spans.map(([name, self, typical, thread]) => {
    const bar = html("span", { class: "growth" });
    bar.style.setProperty("--share", `${(100 * self) / longest}%`);
    bar.style.setProperty("--typical", `${(100 * Math.min(self, typical)) / longest}%`);
    const times = [self, typical].map((time) => html("td", {}, formatTime(time)));
    const where = thread ? ` on ${thread}` : "";
    const label = html("td", { class: "text", title: name + where }, name, html("small", {}, where), bar);
    return html("tr", {}, label, ...times);
  });
  const titles = [heading, figure, "typical"].map((title, place) =>
    html("th", { scope: "col", class: place === 0 ? "text" : "" }, title),
  );
  const head = html("thead", {}, html("tr", {}, ...titles));
  return rows.length > 0 ? [html("table", {}, head, html("tbody", {}, ...rows))] : [];
}

/** @param {Hitch} hitch */
function hitchSpans({ spans, thread, more }) {
  if (spans.length === 0) return [html("p", { class: "note" }, "No span began in this frame.")];
  const longest = Math.max(1, ...spans.map(([, self, typical]) => Math.max(self, typical)));
  const own = spans.filter((row) => !row[3]).sort((first, second) => second[1] - second[2] - (first[1] - first[2]));
  const others = spans.filter((row) => row[3]);
  return [
    ...growthTable(thread ? `on ${thread}, by growth` : "span, by growth", own, longest),
    ...growthTable("meanwhile, on other threads", others, longest),
    ...(more > 0 ? [html("p", { class: "note" }, `and ${formatValue(more, "")} more`)] : []),
  ];
}

/**
 * @param {string} heading
 * @param {string[]} items Each ends with a remark in brackets.
 */
function remarkedList(heading, items) {
  const lines = items.map((item) => {
    const remark = item.lastIndexOf("(");
    return html("li", {}, item.slice(0, remark), html("small", {}, item.slice(remark)));
  });
  return items.length > 0 ? [html("h4", {}, heading), html("ul", {}, ...lines)] : [];
}

export class HitchPanel {
  /**
   * @param {Hitch[]} hitches Slowest first.
   * @param {import("./time_view.js").TimeView} view
   */
  constructor(hitches, view) {
    this.hitches = hitches;
    this.view = view;
    /** @type {Hitch | null} */
    this.hitch = null;
    this.title = html("h3", { "aria-live": "polite" });
    this.body = html("div");
    const steps = [
      button("‹", () => this.step(-1), { "aria-label": "A slower frame", title: "A slower frame" }),
      button("›", () => this.step(1), { "aria-label": "The next slowest frame", title: "The next slowest frame" }),
    ];
    const heading = html("div", { class: "panel-title" }, this.title, ...steps);
    this.element = html("aside", { class: "panel hitch", "aria-label": "The chosen frame" }, heading, this.body);
  }

  /** @param {number} direction */
  step(direction) {
    const hitch = this.hitches[this.hitch ? this.hitches.indexOf(this.hitch) + direction : 0];
    if (!hitch) return;
    this.view.reveal(hitch.begin);
    this.open(hitch);
  }

  /** @param {Hitch} hitch */
  open(hitch) {
    const rank = this.hitches.indexOf(hitch) + 1;
    const moment = formatMoment(hitch.begin, this.view.length / 1000, this.view.length);
    const run = this.view.runs.length === 1 ? "" : `, in run ${hitch.run}`;
    const where = `${rank === 1 ? "The slowest" : `Number ${rank} among the slowest`}, at ${moment}${run}`;
    this.hitch = hitch;
    this.show(
      hitch.index,
      hitch.duration,
      [hitch.begin, hitch.begin + hitch.duration],
      [
        html("p", { class: "where" }, where),
        ...hitchSpans(hitch),
        ...growthTable("what its thread was doing", hitch.states, Math.max(1, hitch.duration), "time"),
        ...remarkedList("Sampled most on its thread", hitch.functions),
        ...remarkedList("Gauges that stood out", hitch.gauges),
      ],
    );
  }

  /** @param {import("./series_lane.js").Cell} cell */
  openUnkept(cell) {
    const advice = `Spans are kept only for the slowest frames. For this one, summarize with --frames ${cell.mark}.`;
    this.hitch = null;
    this.show(String(cell.mark), cell.high, [cell.begin, cell.end], [html("p", { class: "note" }, advice)]);
  }

  /**
   * @param {string} index
   * @param {number} duration
   * @param {[number, number]} times
   * @param {Node[]} body
   */
  show(index, duration, times, body) {
    this.title.replaceChildren(`Frame ${index} `, html("span", {}, formatTime(duration)));
    const length = times[1] - times[0];
    const zoom = button("Zoom to this frame", () => this.view.show(times[0] - length / 4, 1.5 * length));
    this.body.replaceChildren(...body, html("div", { class: "more" }, zoom));
    this.view.chosen = times;
    this.view.point(null);
  }
}
