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
 * @property {[string, number, number][]} spans Name, self time, and self time in a typical frame.
 * @property {number} more Spans that are not listed.
 * @property {string[]} gauges
 */

/** @param {Hitch} hitch */
function hitchSpans(hitch) {
  if (hitch.spans.length === 0) return [html("p", { class: "note" }, "No span began in this frame.")];
  const longest = Math.max(1, ...hitch.spans.map(([, self, typical]) => Math.max(self, typical)));
  const rows = hitch.spans.map(([name, self, typical]) => {
    const bar = html("span", { class: "growth" });
    bar.style.setProperty("--share", `${(100 * self) / longest}%`);
    bar.style.setProperty("--typical", `${(100 * Math.min(self, typical)) / longest}%`);
    const times = [self, typical].map((time) => html("td", {}, formatTime(time)));
    return html("tr", {}, html("td", { class: "text", title: name }, name, bar), ...times);
  });
  const titles = ["span, by growth", "self", "typical"].map((title, place) =>
    html("th", { scope: "col", class: place === 0 ? "text" : "" }, title),
  );
  const table = html("table", {}, html("thead", {}, html("tr", {}, ...titles)), html("tbody", {}, ...rows));
  return hitch.more > 0 ? [table, html("p", { class: "note" }, `and ${formatValue(hitch.more, "")} more`)] : [table];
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
    const gauges = hitch.gauges.map((gauge) => {
      const remark = gauge.lastIndexOf("(");
      return html("li", {}, gauge.slice(0, remark), html("small", {}, gauge.slice(remark)));
    });
    this.hitch = hitch;
    this.show(
      hitch.index,
      hitch.duration,
      [hitch.begin, hitch.begin + hitch.duration],
      [
        html("p", { class: "where" }, where),
        ...hitchSpans(hitch),
        ...(gauges.length > 0 ? [html("h4", {}, "Gauges that stood out"), html("ul", {}, ...gauges)] : []),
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
    this.body.replaceChildren(...body);
    this.view.chosen = times;
    this.view.point(null);
  }
}
