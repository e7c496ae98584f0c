// Numbers as the tool's own tables write them, and back again.

const TIME_UNITS = { ns: 1, us: 1e3, ms: 1e6, s: 1e9 };
const SIZE_UNITS = { B: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40 };
const AMOUNT_UNITS = { "": 1, k: 1e3, M: 1e6, G: 1e9, T: 1e12 };
/** @type {Record<string, number>} */
const ALL_UNITS = { ...TIME_UNITS, ...SIZE_UNITS, ...AMOUNT_UNITS, "%": 1 };

/**
 * @param {number} amount
 * @param {Record<string, number>} units
 */
function bestUnit(amount, units) {
  const all = Object.entries(units);
  return all.find(([, size]) => Math.abs(amount) < 999.5 * size) ?? all[all.length - 1];
}

/**
 * @param {number} amount
 * @param {Record<string, number>} units
 * @param {string} gap
 */
function inBestUnit(amount, units, gap) {
  const [name, size] = bestUnit(amount, units);
  const scaled = amount / size;
  const isWhole = (size === 1 && Number.isInteger(amount)) || (Math.abs(scaled) >= 100 && Math.abs(scaled) < 1e6);
  return (isWhole ? scaled.toFixed(0) : scaled.toPrecision(3)) + gap + name;
}

/** @param {number} nanoseconds */
export function formatTime(nanoseconds) {
  return inBestUnit(nanoseconds, TIME_UNITS, " ");
}

/**
 * With as many digits as it takes to tell apart two times that differ by `step`.
 * @param {number} nanoseconds
 * @param {number} step
 * @param {number} largest Decides the unit.
 */
export function formatMoment(nanoseconds, step, largest) {
  const [name, size] = bestUnit(largest, TIME_UNITS);
  return `${(nanoseconds / size).toFixed(Math.max(0, Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9)))} ${name}`;
}

/**
 * @param {number} value
 * @param {string} unit
 */
export function formatValue(value, unit) {
  if (unit === "bytes") return inBestUnit(value, SIZE_UNITS, " ");
  if (unit === "ns") return formatTime(value);
  if (unit === "percent_x100") return `${(value / 100).toFixed(2)}%`;
  return Number.isSafeInteger(value) ? value.toLocaleString("en-US") : inBestUnit(value, AMOUNT_UNITS, "");
}

/**
 * Short enough for the side of a chart.
 * @param {number} value
 * @param {string} unit
 */
export function formatTick(value, unit) {
  const text = formatValue(value, unit);
  return (text.length > 6 && text.includes(",") ? inBestUnit(value, AMOUNT_UNITS, "") : text).replace(/\.0+(?!\d)/, "");
}

/** @param {number} share */
export function formatShare(share) {
  return `${(100 * share).toFixed(1)}%`;
}

/**
 * Round values from `low` to `high`, at most about `count` of them.
 * @param {number} low
 * @param {number} high
 * @param {number} count
 */
export function roundTicks(low, high, count) {
  const least = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const first = Math.ceil(low / step);
  const values = Array.from({ length: count + 1 }, (_, index) => (first + index) * step + 0);
  return { step, values: values.filter((value) => value <= high) };
}

/**
 * What a cell of a table stands for, if it is a number. An integer stays exact, however large.
 * @param {string} text
 * @returns {number | bigint | null}
 */
export function parseCell(text) {
  if (text === "unbounded") return Infinity;
  const match = /^~?([-+]?\d[\d,]*)(\.\d+)?(e[-+]?\d+)? ?([A-Za-z%]*)\*?$/.exec(text);
  if (!match || !Object.hasOwn(ALL_UNITS, match[4])) return null;
  const [, whole, fraction = "", exponent = "", unit] = match;
  const digits = whole.replaceAll(",", "");
  return fraction || exponent || unit ? Number(digits + fraction + exponent) * ALL_UNITS[unit] : BigInt(digits);
}
