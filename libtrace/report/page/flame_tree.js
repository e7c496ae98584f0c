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

/**
 * The class that gives a name its colour, in every chart.
 * @param {string} name
 */
export function hueOf(name) {
  return `hue-${[...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 1009, 7) % FLAME_HUES}`;
}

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
 * The self time that a box of a comparison adds.
 * @param {Box} box
 */
function addedBy({ sides }) {
  return sides ? sides.headSelf - sides.baseSelf : 0;
}

/**
 * In a comparison, a box's tint, from 0 to 1, is the time that it adds or saves.
 * Its sign and underline are the verdict.
 * @param {Box[]} boxes
 * @param {boolean} judged
 * @returns {(box: Box) => {style: string, tint?: number, sign?: string, change?: string}}
 */
export function boxLooks(boxes, judged) {
  const whole = boxes[0].sides?.base ?? 0;
  // Where nothing moved by much, the largest of the noise must not get the strongest colour.
  const fullTint = Math.max(...boxes.map((box) => Math.abs(addedBy(box))), whole / 40);
  return (box) => {
    const { name, parent, sides } = box;
    if (!parent) return { style: "whole" };
    if (!sides) return { style: hueOf(name) };
    const [style, sign] = addedBy(box) > 0 ? ["grew", "△"] : ["shrank", "▽"];
    const tint = Math.abs(addedBy(box)) / fullTint;
    const { verdict, change } = sides;
    if (verdict) return { style: `${style} ${verdict}`, tint, sign: verdict === "regressed" ? "▲" : "▼", change };
    // A path with few samples may well have none on the other side.
    const novelty = !judged ? "" : sides.base === 0 ? "(new)" : sides.head === 0 ? "(gone)" : "";
    return { style, tint, sign: novelty || tint > 0.2 ? sign : "", change: novelty };
  };
}

/** @param {boolean} judged */
export function differenceLegend(judged) {
  const tints = [
    ["grew", "△", "adds self time: the stronger the colour, the more"],
    ["shrank", "▽", "saves self time"],
  ];
  const verdicts = [
    ["regressed", "▲", "regressed"],
    ["improved", "▼", "improved"],
  ];
  const keys = [...tints, ...(judged ? verdicts : []), ["marked", "", "the chosen metric"]].map(
    ([style, sign, meaning]) => html("li", {}, html("span", { class: `swatch ${style}` }, sign), meaning),
  );
  return html("ul", { class: "legend" }, ...keys);
}

/**
 * The last part of a qualified name tells functions apart, so the scopes before it are the first to go.
 * @param {string} name
 * @param {number} room In letters.
 */
export function fitName(name, room) {
  if (name.length <= room || !name.includes("::")) return name;
  let bare = name.replaceAll("(anonymous namespace)::", "");
  for (const brackets = /<[^<>]*>|\([^()]*\)/; brackets.test(bare);) bare = bare.replace(brackets, "");
  const scopes = bare.split("::");
  while (scopes.length > 1 && scopes.join("::").length > room) scopes.shift();
  return scopes.join("::");
}

/**
 * Whether a metric of this name is about the box. The name is the box's own, or its call path.
 * @param {Box} box
 * @param {string} name
 * @returns {boolean}
 */
export function isNamed(box, name) {
  if (!box.parent) return false;
  const step = ` > ${box.name}`;
  return name === box.name || (name.endsWith(step) && isNamed(box.parent, name.slice(0, -step.length)));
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
  const added = addedBy(box);
  const effect = added === 0 ? "" : `${added > 0 ? "adds" : "saves"} ${amount(Math.abs(added))}; `;
  const figures = `${effect}total ${total}${noun}, self ${self}`;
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
