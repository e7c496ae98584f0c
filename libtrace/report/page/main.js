// Brings the page to life. This is the only file that does anything when it is loaded.

import { button, html } from "./dom.js";
import { drawFlame } from "./flame.js";
import { drawForest } from "./forest.js";
import { drawHistory } from "./history.js";
import { enhanceTable } from "./tables.js";
import { drawThreads, drawTimeline } from "./timeline.js";

/** @type {Record<string, (host: HTMLElement, data: never) => void>} */
const CHARTS = {
  flame: drawFlame,
  forest: drawForest,
  history: drawHistory,
  threads: drawThreads,
  timeline: drawTimeline,
};

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
}

const label = "Switch between light and dark";
document.querySelector("nav")?.append(button("", switchTheme, { class: "theme", "aria-label": label, title: label }));

const tables = document.querySelectorAll("table");
for (const source of document.querySelectorAll("script[data-chart]")) {
  const kind = source.getAttribute("data-chart") ?? "";
  const host = html("div", { class: kind });
  source.replaceWith(host);
  CHARTS[kind](host, /** @type {never} */ (JSON.parse(source.textContent ?? "")));
}
tables.forEach(enhanceTable);
