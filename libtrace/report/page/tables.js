// Adds sorting, filtering, meters and sparklines to the tables that the page came with.

import { button, clamp, html, showFew, svg } from "./dom.js";
import { parseCell } from "./units.js";

const ROWS_AT_FIRST = 12;
const SPARK_BARS = "▁▂▃▄▅▆▇█";
const TREE_INDENT = "\u2003";
const NAME_ORDER = new Intl.Collator("en", { numeric: true });

/** @param {Element} cell */
function cellText(cell) {
  return cell.textContent ?? "";
}

/**
 * @param {number | bigint | string} first
 * @param {number | bigint | string} second
 */
function compareKeys(first, second) {
  if (typeof first === "string" || typeof second === "string") return NAME_ORDER.compare(String(first), String(second));
  return first < second ? -1 : first > second ? 1 : 0;
}

/**
 * Rows with no value go last, either way.
 * @param {HTMLTableRowElement[]} rows
 * @param {HTMLTableCellElement} header
 * @param {number} direction
 */
function sortedRows(rows, header, direction) {
  const keyed = rows.map((row) => {
    const text = cellText(row.cells[header.cellIndex]);
    return { row, key: header.classList.contains("text") ? text || null : parseCell(text) };
  });
  keyed.sort(({ key: first }, { key: second }) =>
    first === null || second === null
      ? Number(first === null) - Number(second === null)
      : direction * compareKeys(first, second),
  );
  return keyed.map(({ row }) => row);
}

/**
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} header
 * @param {HTMLTableRowElement[]} rows In the order that they came in, to which a third press returns.
 * @param {() => void} sorted
 */
function makeSortable(table, header, rows, sorted) {
  const turns = header.classList.contains("text") ? ["ascending", "descending"] : ["descending", "ascending"];
  const sort = () => {
    const order = turns.at(turns.indexOf(header.getAttribute("aria-sort") ?? "") + 1);
    table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
    if (order) header.setAttribute("aria-sort", order);
    table.tBodies[0].replaceChildren(...(order ? sortedRows(rows, header, order === "ascending" ? 1 : -1) : rows));
    sorted();
  };
  header.replaceChildren(button(cellText(header), sort));
}

/** @param {HTMLTableCellElement} cell */
function addMeter(cell) {
  const meter = html("span", { class: "meter" });
  meter.style.setProperty("--share", `${clamp(parseFloat(cellText(cell)), 0, 100)}%`);
  cell.append(meter);
}

/** @param {HTMLTableCellElement} cell */
function drawSparkline(cell) {
  const bars = [...cellText(cell)].map((bar, place) => `M${5 * place + 2},16v-${2 * SPARK_BARS.indexOf(bar) + 2}`);
  const drawing = { class: "spark", width: 60, height: 16, "aria-hidden": "true" };
  cell.replaceChildren(svg("svg", drawing, svg("path", { d: bars.join("") })));
}

/** @param {HTMLTableElement} table */
export function enhanceTable(table) {
  const [heading, ...rows] = table.rows;
  const isTree = rows.some((row) => cellText(row.cells[0]).startsWith(TREE_INDENT));
  const texts = new Map(rows.map((row) => [row, [...row.querySelectorAll(".text")].map(cellText).join("\n")]));
  const frame = table.parentElement ?? table;
  /** @type {() => [HTMLElement, string][]} */
  const items = () => [...table.tBodies[0].rows].map((row) => [row, texts.get(row) ?? ""]);
  const noun = table.closest("section")?.querySelector(".left-out") ? "rows in this file" : "rows";
  const sorted = showFew(frame, items, isTree ? 3 * ROWS_AT_FIRST : ROWS_AT_FIRST, noun);
  for (const header of heading.cells) {
    const cells = rows.map((row) => row.cells[header.cellIndex]).filter((cell) => cellText(cell) !== "");
    const isText = header.classList.contains("text");
    if (header.classList.contains("plot")) continue;
    if (isText && header.cellIndex > 0 && cells.every((cell) => /^[▁-█]{2,12}$/.test(cellText(cell)))) {
      cells.forEach(drawSparkline);
      continue;
    }
    if (!isText && cells.every((cell) => /^[\d.]+%$/.test(cellText(cell)))) {
      cells.forEach(addMeter);
      header.classList.add("metered");
    }
    if (!isTree && rows.length > 1) makeSortable(table, header, rows, sorted);
  }
}
