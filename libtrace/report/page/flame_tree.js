// The boxes of a flame graph, and what is said of each.

import { html } from "./dom.js";
import { formatShare, formatValue } from "./units.js";

/**
 * @typedef {object} Judgement What the gate found, if anything.
 * @property {string} [verdict]
 * @property {string} [change]
 * @property {string} [evidence]
 *
 * @typedef {[number, number, number, number, number?, number?, number?, number?, Judgement?]} PackedBox
 * Level, name, total and self; in a comparison, then total and self of the base and of the head.
 *
 * @typedef {{unit: string, names: string[], boxes: PackedBox[]}} FlameData The boxes are in depth-first order.
 *
 * @typedef {object} Box
 * @property {string} name
 * @property {number} level
 * @property {number} start
 * @property {number} total
 * @property {number} self
 * @property {number} listed The part of its total that its children have.
 * @property {Box | null} parent
 * @property {Box[]} children
 * @property {{base: number, baseSelf: number, head: number, headSelf: number} & Judgement | null} sides
 */

const FLAME_HUES = 6;

/** @param {FlameData} data */
export function unpackBoxes(data) {
  /** @type {Box[]} */
  const path = [];
  return data.boxes.map(([level, name, total, self, base, baseSelf = 0, head = 0, headSelf = 0, judgement]) => {
    const parent = level > 0 ? path[level - 1] : null;
    const sides = base === undefined ? null : { base, baseSelf, head, headSelf, ...judgement };
    const start = parent ? parent.start + parent.listed : 0;
    path[level] = {
      name: parent ? data.names[name] : "all",
      level,
      start,
      total,
      self,
      listed: 0,
      parent,
      children: [],
      sides,
    };
    parent?.children.push(path[level]);
    if (parent) parent.listed += total;
    return path[level];
  });
}

/**
 * The weight of the children that the file leaves out.
 * @param {Box} box
 */
export function unlistedWeight(box) {
  const rest = box.total - box.self - box.listed;
  return rest > box.total * 1e-9 ? rest : 0;
}

/**
 * @param {Box[]} boxes
 * @param {boolean} judged
 * @returns {(box: Box) => {style: string, sign: string, change: string}} Whatever a colour says, a sign says too.
 */
export function boxLooks(boxes, judged) {
  const moved = boxes.map(({ sides }) => (sides ? Math.abs(sides.headSelf - sides.baseSelf) : 0));
  const notable = Math.max(Math.max(...moved) / 5, (boxes[0].sides?.base ?? 0) / 200);
  return ({ name, parent, sides }) => {
    if (!parent) return { style: "whole", sign: "", change: "" };
    if (!sides) {
      const hash = [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 1009, 7);
      return { style: `hue-${hash % FLAME_HUES}`, sign: "", change: "" };
    }
    if (sides.verdict)
      return { style: sides.verdict, sign: sides.verdict === "regressed" ? "▲" : "▼", change: sides.change ?? "" };
    const rise = sides.headSelf - sides.baseSelf;
    // A path with few samples may well have none on the other side.
    const change = !judged ? "" : sides.base === 0 ? "(new)" : sides.head === 0 ? "(gone)" : "";
    if (!change && Math.abs(rise) <= notable) return { style: "same", sign: "", change };
    const grew = change ? sides.base === 0 : rise > 0;
    return { style: grew ? "grew" : "shrank", sign: grew ? "△" : "▽", change };
  };
}

/** @param {boolean} judged */
export function differenceLegend(judged) {
  const verdicts = [
    ["regressed", "▲", "regressed"],
    ["improved", "▼", "improved"],
  ];
  const remark = judged ? ", with no verdict" : "";
  const drifts = [
    ["grew", "△", `more self time${remark}`],
    ["shrank", "▽", `less${remark}`],
    ["same", "", "about the same"],
  ];
  const keys = [...(judged ? verdicts : []), ...drifts].map(([style, sign, meaning]) =>
    html("li", {}, html("span", { class: `swatch ${style}` }, sign), meaning),
  );
  return html("ul", { class: "legend" }, ...keys);
}

/**
 * @param {Box} box
 * @param {Box} root
 * @param {string} unit
 */
export function describeBox(box, root, unit) {
  /** @param {number} weight */
  const amount = (weight) => formatValue(unit === "ns" ? Math.round(weight) : weight, unit);
  const noun = unit === "ns" ? "" : ` ${unit}`;
  const { sides } = box;
  if (!sides)
    return `total ${amount(box.total)}${noun} (${formatShare(box.total / root.total)}), self ${amount(box.self)}`;
  const [total, self] = [
    [sides.base, sides.head],
    [sides.baseSelf, sides.headSelf],
  ].map((pair) => pair.map(amount).join(" to "));
  const figures = `total ${total}${noun}, self ${self}`;
  return sides.verdict ? `${sides.verdict}: ${sides.evidence}; ${figures}` : figures;
}

/**
 * The share of the whole that is in these boxes, counting once what is in several.
 * @param {Box[]} boxes In depth-first order.
 * @param {Box} root
 */
export function shareOfBoxes(boxes, root) {
  let [sum, end] = [0, 0];
  for (const box of boxes) {
    if (box.start < end) continue;
    sum += box.total;
    end = box.start + box.total;
  }
  return sum / root.total;
}
