// Uses HTML reports in Chromium as a person would, and fails on any console message or request.
// Usage: node drive_reports.js SCENE=FILE...  The files are those that the tests make for each scene.
"use strict";

const { deepEqual, equal, match, ok } = require("node:assert/strict");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

/** @typedef {import("playwright-core").Page} Page */

const HOSTILE = "</script><img src=x onerror=console.error(1)>";

/** @type {(page: Page, title: string) => import("playwright-core").Locator} */
const section = (page, title) => page.locator("section", { has: page.locator(`h2:text-is("${title}")`) });

/** @type {(part: import("playwright-core").Locator) => Promise<string[]>} */
const names = (part) => part.locator("tbody tr:visible > :first-child").allTextContents();

/** @param {Page} page */
async function openHitches(page) {
  const panel = page.getByRole("complementary", { name: "The chosen frame" });
  equal(await panel.locator("h3").textContent(), "Frame 50 35.0 ms");
  equal(await page.locator(".budget").textContent(), "budget 16.7 ms");
  await page.getByRole("button", { name: "Frame 120, 22.0 ms" }).click();
  deepEqual(await panel.locator("tbody tr").first().locator("td").allTextContents(), [HOSTILE, "12.5 ms", "500 us"]);
  await page.getByRole("button", { name: "Frame 50, 35.0 ms" }).press("Enter");
  const firstRow = (/** @type {number} */ table) =>
    panel.locator("tbody").nth(table).locator("tr").first().locator("td").allTextContents();
  deepEqual(await firstRow(0), ["outside any span", "31.0 ms", "6.00 ms"]);
  deepEqual(await firstRow(1), ["Stream on 0/2", "26.0 ms", "1.00 ms"]);
  match(await panel.innerText(), /Queue 900 \(usually 11\)/);

  // The keys work with the hitch's own button still in focus.
  await page.mouse.move(0, 0);
  for (const key of ["ArrowRight", "Enter"]) await page.keyboard.press(key);
  equal(await panel.locator("h3").textContent(), "Frame 51 10.0 ms");

  // A click beside a hitch opens the frame that the readout names.
  const frames = page.getByRole("group", { name: "Frame times" });
  const marker = await page.getByRole("button", { name: "Frame 50, 35.0 ms" }).boundingBox();
  const lane = await frames.boundingBox();
  ok(marker && lane);
  for (let offset = 4; offset <= 12; offset += 2) {
    await page.mouse.move(marker.x + marker.width / 2 + offset, lane.y + 180);
    const named = await frames.locator(".readout").innerText();
    await page.mouse.click(marker.x + marker.width / 2 + offset, lane.y + 180);
    equal(await panel.locator("h3").textContent(), named.replace(/^f(.*):/, "F$1"));
  }
  await page.mouse.move(marker.x + marker.width / 2, lane.y + 180);
  match(await frames.locator(".cursor").innerText(), /^0\.5\d+ s$/);
}

/** @param {Page} page */
async function findHitchInThreads(page) {
  await page.getByRole("button", { name: "Frame 50, 35.0 ms" }).click();
  await page.getByRole("button", { name: "Zoom to this frame" }).click();
  const lane = section(page, "Threads").locator(".lane", { has: page.getByTitle("0/2") });
  deepEqual(await lane.locator("svg text").allTextContents(), ["Stream"]);
  await lane.locator("svg text").hover({ force: true });
  equal(await lane.locator(".readout").textContent(), "Stream: 26.0 ms");
  await page.keyboard.press("Escape");
  equal(await lane.locator("svg text").count(), 0);
}

/** @param {Page} page */
async function findWhatIsSmall(page) {
  const spans = section(page, "Spans");
  await spans.getByRole("button", { name: "count" }).click();
  equal((await names(spans))[0], "Often");
  await spans.getByRole("searchbox").fill("Once999");
  equal(await spans.getByRole("status").textContent(), "No rows in this file match");

  const flame = section(page, "Flame graph");
  await flame.getByRole("searchbox").fill("Often");
  equal(await flame.locator(".thin.match").getAttribute("title"), "Often");
  await flame.getByRole("searchbox").fill("Level59");
  await flame.getByRole("searchbox").press("Enter");
  ok(await isInView(flame.locator(".match[role=treeitem]")));
}

/** @param {Page} page */
async function zoomTime(page) {
  const readouts = () => page.locator(".series-part .readout").allTextContents();
  await page.mouse.move(0, 0);
  deepEqual((await readouts()).slice(0, 2), ["10 to 900", "1.79 KiB to 6.25 KiB/s"]);
  const frames = page.getByRole("group", { name: "Frame times" });
  await page.evaluate(() => scrollTo({ top: 0, behavior: "instant" }));
  const box = await frames.boundingBox();
  ok(box);
  await page.mouse.move(box.x + 0.8 * box.width, box.y + 100);
  await page.mouse.down();
  await page.mouse.move(box.x + 0.9 * box.width, box.y + 100);
  await page.mouse.up();
  await page.mouse.move(0, 0);
  deepEqual((await readouts()).slice(0, 2), ["10 to 12", "6.25 KiB/s"]);
  await frames.press("Escape");
  equal((await readouts())[0], "10 to 900");
}

/** @param {Page} page */
async function zoomFlame(page) {
  const flame = section(page, "Flame graph");
  const boxes = () => flame.getByRole("treeitem").allTextContents();
  deepEqual(await boxes(), ["all", "Update", HOSTILE, "Stream"]);
  await flame.getByText(HOSTILE).click();
  deepEqual(await boxes(), ["all", "Update", HOSTILE]);
  equal(await flame.locator(".status").textContent(), `${HOSTILE} total 112 ms (10.8%), self 112 ms`);
  for (const key of ["Escape", "ArrowDown", "ArrowRight", "Enter"]) await flame.getByRole("tree").press(key);
  deepEqual(await boxes(), ["all", "Stream"]);
  await flame.getByRole("button", { name: "Reset" }).click();
  await flame.getByRole("searchbox").fill("REA");
  deepEqual(await flame.locator(".match").allTextContents(), ["Stream"]);
  equal(await flame.getByRole("status").textContent(), "1 path, 21.7% of all");
}

/** @param {Page} page */
async function sortTables(page) {
  const spans = section(page, "Spans");
  deepEqual(await names(spans), ["Update", "Stream", HOSTILE]);
  await spans.getByRole("button", { name: "max" }).click();
  deepEqual(await names(spans), ["Stream", "Update", HOSTILE]);
  await spans.getByRole("button", { name: "p50" }).press("Enter");
  await spans.getByRole("button", { name: "p50" }).press("Enter");
  deepEqual(await names(spans), [HOSTILE, "Stream", "Update"]);

  // As doubles, these two are equal.
  const gauges = section(page, "Gauges");
  await gauges.getByRole("button", { name: "max" }).click();
  deepEqual(await names(gauges), ["Id.odd", "Id.even", "Queue"]);
  equal(await gauges.locator("tbody td").nth(2).textContent(), "9,007,199,254,740,993");
}

/**
 * Whether nothing covers the middle of an element, and it is in the window.
 * @param {import("playwright-core").Locator} part
 */
function isInView(part) {
  return part.evaluate((element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });
}

/** @param {Page} page */
async function chooseMetrics(page) {
  const metrics = section(page, "Metrics");
  const flame = section(page, "Flame graph");
  await metrics.getByRole("button", { name: "Show all" }).click();
  for (const width of [1400, 900, 360]) {
    await page.setViewportSize({ width, height: 600 });
    for (const name of ["Tiny", "Stage3"]) {
      await metrics.locator("tbody").getByRole("button", { name }).first().click();
      ok(await isInView(metrics.locator("[aria-current] button")), `the row of ${name} at ${width}`);
      ok(await isInView(metrics.locator(".runs h3")), `the runs of ${name} at ${width}`);
      equal(await flame.locator(".box.marked").getAttribute("title"), name);
    }
    const cut = (/** @type {Element[]} */ all) => all.filter((name) => name.scrollWidth > name.clientWidth).length;
    equal(await metrics.locator("tbody button, tbody small").evaluateAll(cut), 0);
  }
  await metrics.getByRole("button", { name: "Show in the flame graph" }).click();
  ok(await isInView(flame.locator(".box.marked")));
}

/** @param {Page} page */
async function tintBoxes(page) {
  const flame = section(page, "Flame graph");
  /** @param {string} name */
  const redness = (name) =>
    flame.getByTitle(name, { exact: true }).evaluate((box) => {
      const [red, green] = (getComputedStyle(box).backgroundColor.match(/[\d.]+/g) ?? []).map(Number);
      return red - green;
    });
  // Stage1 doubles, but Stage0 adds more time.
  const reds = await Promise.all(["Stage0", "Stage1", "Stage3", "Stage2"].map(redness));
  ok(reds[0] > reds[1] && reds[1] > reds[2] && reds[2] > reds[3], String(reds));
  match(await flame.getByTitle("::Solve").innerText(), /^\w+::Solve$/);
}

/** @type {Record<string, (page: Page) => Promise<void>>} */
const SCENES = {
  async summary(page) {
    for (const use of [openHitches, findHitchInThreads, zoomTime, zoomFlame, sortTables]) await use(page);
    const background = () => page.locator("body").evaluate((body) => getComputedStyle(body).backgroundColor);
    const light = await background();
    await page.getByRole("button", { name: "Switch between light and dark" }).click();
    ok(light !== (await background()));
  },

  async diff(page) {
    match(await page.locator("h1").innerText(), /^Regressed\s+\d+\.\d% slower in all; <\/script><img .* adds \d+ us a/);
    const metrics = section(page, "Metrics");
    const first = metrics.locator("tbody tr").first();
    equal(await first.getAttribute("data-verdict"), "regressed");
    equal(await first.locator("line.interval").count(), 1);
    equal(await metrics.locator(".runs h3").textContent(), HOSTILE);
    equal(await metrics.locator(".runs > svg .run").count(), 12);
    await metrics.getByRole("searchbox").fill("frame.p50");
    await metrics.getByRole("button", { name: "frame.p50" }).press("Enter");
    equal(await metrics.locator(".runs h3").textContent(), "frame.p50");
    await metrics.getByRole("searchbox").fill("");
    await metrics.getByRole("button", { name: "change" }).dblclick();
    ok(!(await names(metrics))[0].startsWith(HOSTILE));
    await metrics.getByRole("button", { name: "change" }).dblclick();
    ok((await names(metrics))[0].startsWith(HOSTILE));

    const flame = section(page, "Flame graph");
    match(await flame.locator(".box.regressed").innerText(), /^▲ <\/script>.* \+\d+\.\d%$/);
    await flame.locator(".box.regressed").click();
    equal(await flame.getByRole("treeitem").count(), 3);
  },

  async stages(page) {
    for (const use of [tintBoxes, chooseMetrics]) await use(page);
  },

  async large(page) {
    equal(await page.locator(".hitch h3").textContent(), "Frame 12345 90.0 ms");
    equal(await page.getByRole("button", { name: "Frame 12345, 90.0 ms" }).count(), 1);
    await section(page, "Timeline").getByRole("searchbox").fill("spiky");
    equal(await page.locator(".series-part .readout:visible").textContent(), "-7 to 777,777");
  },

  small: findWhatIsSmall,

  async recorded(page) {
    const lane = page.locator(".lane", { hasText: "World/Entities" });
    match(await lane.locator(".readout").innerText(), /, of a capacity of 4,096$/);
    match((await lane.locator(".limit").getAttribute("d")) ?? "", /^M64,6H/);
    match(await page.locator(".hitch .where").innerText(), /, in run [01]$/);
  },

  async gpu(page) {
    const labels = await section(page, "GPU").locator(".label").allTextContents();
    deepEqual(labels, ["cull 400 ns to 600 ns", "depth 200 ns to 300 ns"]);
  },

  async trend(page) {
    const charts = page.locator(".history");
    equal(await charts.count(), 3);
    equal(await charts.first().locator("div > svg circle").count(), 30);
    match((await charts.first().locator("title").nth(18).textContent()) ?? "", /^n18\.json: 2\.\d+ ms, measured as/);
    ok((await page.locator("h2").nth(1).textContent())?.startsWith(HOSTILE));
  },

  async any(page) {
    ok(await page.locator("h1").isVisible());
  },
};

async function main() {
  const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
  try {
    const page = await browser.newPage({ offline: true });
    page.setDefaultTimeout(120_000);
    /** @type {string[]} */
    const events = [];
    page.on("console", (message) => events.push(message.text()));
    page.on("pageerror", (error) => events.push(String(error)));
    page.on("request", (request) => events.push(request.url()));
    for (const [scene, file] of process.argv.slice(2).map((argument) => argument.split("="))) {
      const address = pathToFileURL(file).href;
      await page.setViewportSize({ width: 1280, height: 900 });
      await page.goto(address);
      await SCENES[scene](page);
      await page.setViewportSize({ width: 360, height: 700 });
      await page.waitForFunction(() => document.documentElement.scrollWidth <= 360);
      equal(await page.locator("img, script[data-chart], [d*=NaN], [y*=NaN], [x*=NaN]").count(), 0, file);
      deepEqual(events.splice(0), [address]);
      console.log(`${file} works`);
    }
  } finally {
    await browser.close();
  }
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
