// A flame graph, growing downwards, that can be zoomed, searched and walked with the keyboard.

import { addControls, button, drawToWidth, html, onKeys, searchField } from "./dom.js";
import {
  boxLooks,
  describeBox,
  differenceLegend,
  fitName,
  isNamed,
  shareOfBoxes,
  unlistedWeight,
  unpackBoxes,
} from "./flame_tree.js";
import { formatShare } from "./units.js";

/** @typedef {import("./flame_tree.js").Box} Box */

const LEVEL_HEIGHT = 24;
const LETTER_WIDTH = 7;

/** @type {Flame[]} */
const FLAMES = [];

class Flame {
  /**
   * @param {import("./flame_tree.js").FlameData} data
   * @param {string} id
   */
  constructor(data, id) {
    this.id = id;
    this.unit = data.unit;
    this.boxes = unpackBoxes(data);
    this.judged = data.boxes[0][8] !== undefined;
    this.looks = boxLooks(this.boxes, this.judged);
    this.root = this.zoomed = this.current = this.boxes[0];
    /** @type {Set<Box> | null} */
    this.matches = null;
    /** @type {Set<Box>} */
    this.chosen = new Set();
    /** @type {Map<Box, Box>} For each box, the heaviest match that it is or leads to. */
    this.matchBelow = new Map();
    /** @type {Map<Box, HTMLElement>} */
    this.drawn = new Map();
    this.levels = 0;
    this.canvas = html("div", { class: "boxes" });
    this.tree = html("div", { class: "graph", role: "tree", tabindex: 0, "aria-label": "Call paths" }, this.canvas);
    this.status = html("p", { class: "status" });
  }

  /**
   * @param {Box} box
   * @param {number} start
   * @param {number} weight
   * @param {HTMLElement} element
   */
  place(box, start, weight, element) {
    const above = box.level < this.zoomed.level;
    element.style.left = above ? "0" : `${(100 * (start - this.zoomed.start)) / this.zoomed.total}%`;
    element.style.width = above ? "100%" : `${(100 * weight) / this.zoomed.total}%`;
    element.style.top = `${box.level * LEVEL_HEIGHT}px`;
    this.levels = Math.max(this.levels, box.level + 1);
    return element;
  }

  /**
   * @param {Box} box
   * @param {number} pixels
   */
  drawBox(box, pixels) {
    const { style, tint, sign = "", change = "" } = this.looks(box);
    const element = html("div", { class: `box ${style}`, role: "treeitem", "aria-level": box.level + 1 });
    const name = fitName(box.name, pixels / LETTER_WIDTH - sign.length - change.length - 3);
    if (pixels >= 10) element.append(html("span", {}, pixels >= 36 ? [sign, name, change].join(" ").trim() : sign));
    element.title = box.name;
    if (tint !== undefined) element.style.setProperty("--tint", String(tint));
    element.classList.toggle("marked", this.chosen.has(box));
    element.classList.toggle("above", box.level < this.zoomed.level);
    if (this.matches) element.classList.add(this.matches.has(box) ? "match" : "miss");
    element.addEventListener("click", () => this.zoom(box));
    element.addEventListener("pointerenter", () => this.describe(box));
    this.drawn.set(box, element);
    return this.place(box, box.start, box.total, element);
  }

  draw() {
    const width = this.tree.clientWidth;
    const scale = width / this.zoomed.total;
    const elements = [];
    this.drawn.clear();
    for (let box = this.zoomed.parent; box; box = box.parent) elements.unshift(this.drawBox(box, width));
    for (let pending = [this.zoomed], box; (box = pending.pop());) {
      elements.push(this.drawBox(box, box.total * scale));
      const wide = box.children.filter((child) => child.total * scale >= 2);
      const start = box.start + wide.reduce((sum, child) => sum + child.total, 0);
      const rest = box.start + box.listed - start + unlistedWeight(box);
      const thin = box.children.find((child) => child.total * scale < 2 && this.matchBelow.has(child));
      const hidden = thin && this.matchBelow.get(thin);
      if (hidden) {
        const marker = html("div", { class: "box thin match", title: hidden.name, "aria-hidden": "true" });
        marker.addEventListener("click", () => this.visit(hidden));
        elements.push(this.place({ ...box, level: box.level + 1 }, start, rest, marker));
      } else if (rest * scale >= 2) {
        const title =
          unlistedWeight(box) > 0 ? "Paths that are too thin to draw, or left out" : "Paths that are too thin to draw";
        const filler = html(
          "div",
          { class: "box rest", title, "aria-hidden": "true" },
          rest * scale > 24 ? html("span", {}, "…") : "",
        );
        elements.push(this.place({ ...box, level: box.level + 1 }, start, rest, filler));
      }
      pending.push(...wide.reverse());
    }
    this.canvas.style.height = `${this.levels * LEVEL_HEIGHT}px`;
    this.canvas.replaceChildren(...elements);
    this.mark(this.drawn.has(this.current) ? this.current : this.zoomed);
  }

  /** @param {Box} box */
  describe(box) {
    this.status.replaceChildren(html("b", {}, box.name), " ", describeBox(box, this.root, this.unit));
  }

  /** @param {Box} box */
  mark(box) {
    for (const name of ["id", "aria-selected"]) this.drawn.get(this.current)?.removeAttribute(name);
    this.current = box;
    const element = this.drawn.get(box);
    const id = `${this.id}-${this.boxes.indexOf(box)}`;
    this.describe(box);
    element?.setAttribute("id", id);
    element?.setAttribute("aria-selected", "true");
    element?.setAttribute("aria-label", this.status.textContent ?? "");
    this.tree.setAttribute("aria-activedescendant", id);
  }

  /** @param {Box} box */
  zoom(box) {
    this.zoomed = this.current = box;
    this.draw();
  }

  /**
   * Zooms as far as it takes to show the box.
   * @param {Box} box
   */
  uncover(box) {
    if (!this.drawn.has(box)) this.zoom(box.parent ?? box);
    if (!this.drawn.has(box)) this.zoom(box);
    this.mark(box);
  }

  /** @param {Box | null | undefined} box */
  visit(box) {
    if (!box) return;
    this.uncover(box);
    this.drawn.get(box)?.scrollIntoView({ block: "nearest" });
  }

  /**
   * Marks the boxes of a metric and zooms as far as it takes to show the widest, but does not scroll the page.
   * @param {string} name
   */
  choose(name) {
    const boxes = this.boxes.filter((box) => isNamed(box, name)).sort((first, second) => second.total - first.total);
    this.chosen = new Set(boxes);
    this.zoom(this.root);
    if (boxes.length === 0) return;
    this.uncover(boxes[0]);
    this.tree.scrollTop = boxes[0].level * LEVEL_HEIGHT - this.tree.clientHeight / 2;
  }

  /** @param {number} direction */
  visitBeside(direction) {
    const level = this.boxes.filter((box) => box.level === this.current.level);
    this.visit(level[level.indexOf(this.current) + direction]);
  }
}

/**
 * @param {string} name A metric's.
 * @returns {HTMLElement | undefined} The first graph that has it.
 */
export function markInFlames(name) {
  for (const flame of FLAMES) flame.choose(name);
  return FLAMES.find((flame) => flame.chosen.size > 0)?.tree;
}

/** @param {Flame} flame */
function flameSearch(flame) {
  const found = html("span", { class: "found", role: "status" });
  /** @type {Box[]} */
  let queue = [];
  const field = searchField("Search", (holds) => {
    const matches = flame.boxes.filter((box) => box.parent && holds?.(box.name));
    const share = formatShare(shareOfBoxes(matches, flame.root));
    const paths = matches.length === 1 ? "1 path" : `${matches.length} paths`;
    found.textContent = !holds ? "" : matches.length > 0 ? `${paths}, ${share} of all` : "No match";
    queue = [...matches].sort((first, second) => second.total - first.total);
    flame.matchBelow.clear();
    for (const match of queue) {
      /** @type {Box | null} */
      let box = match;
      for (; box && !flame.matchBelow.has(box); box = box.parent) flame.matchBelow.set(box, match);
    }
    flame.matches = holds && new Set(matches);
    flame.draw();
  });
  onKeys(field, {
    Enter: () => {
      const box = queue.shift();
      if (!box) return;
      queue.push(box);
      flame.zoom(box);
      flame.visit(box);
    },
  });
  return [found, field];
}

/**
 * @param {HTMLElement} host
 * @param {import("./flame_tree.js").FlameData} data
 */
export function drawFlame(host, data) {
  const flame = new Flame(data, `${host.closest("section")?.id}-box`);
  FLAMES.push(flame);
  if (flame.root.sides) host.append(differenceLegend(flame.judged));
  const hint =
    "Click a box to zoom. Keys: arrows move, Enter zooms, Esc resets; in the search, Enter visits each match.";
  host.append(flame.tree, flame.status, html("p", { class: "note" }, hint));
  addControls(
    host,
    ...flameSearch(flame),
    button("Reset", () => flame.zoom(flame.root)),
  );
  flame.tree.addEventListener("pointerleave", () => flame.describe(flame.current));
  onKeys(flame.tree, {
    ArrowUp: () => flame.visit(flame.current.parent),
    ArrowDown: () => flame.visit(flame.current.children.at(0)),
    ArrowLeft: () => flame.visitBeside(-1),
    ArrowRight: () => flame.visitBeside(1),
    Enter: () => flame.zoom(flame.current),
    Escape: () => flame.zoom(flame.root),
  });
  flame.current = flame.boxes.find((box) => box.sides?.verdict === "regressed") ?? flame.root;
  drawToWidth(host, () => flame.draw());
}
