// Opens each file in speedscope, in Chromium, and prints what speedscope made of them: a JSON list with, for each
// file, its frames' weights summed over its profiles. Usage: node read_speedscope.js CHROMIUM FILE...
"use strict";

const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

/** @typedef {{name: string, self: number, total: number}} Weights */

/**
 * Runs in the page. The screen shows rounded figures, so this asks the profiles among the components' properties.
 * @returns {{unit: string, profiles: string[], frames: Weights[]} | null} Null until a file has loaded.
 */
function loadedProfiles() {
  /** @type {any[]} */
  const pending = [...document.querySelectorAll("*")].map((element) => Reflect.get(element, "__k"));
  while (pending.length > 0) {
    const component = pending.pop();
    pending.push(...(component?.__k ?? []));
    const group = component?.props?.profileGroup;
    if (!group) continue;
    /** @type {any[]} */
    const profiles = group.profiles.map((/** @type {any} */ state) => state.profile);
    /** @type {Map<string, Weights>} */
    const frames = new Map();
    for (const profile of profiles) {
      profile.forEachFrame((/** @type {any} */ frame) => {
        const { self = 0, total = 0 } = frames.get(frame.name) ?? {};
        frames.set(frame.name, {
          name: frame.name,
          self: self + frame.getSelfWeight(),
          total: total + frame.getTotalWeight(),
        });
      });
    }
    return {
      unit: profiles[0].getWeightUnit(),
      profiles: profiles.map((profile) => profile.getName()),
      frames: [...frames.values()],
    };
  }
  return null;
}

async function main() {
  const [executablePath, ...files] = process.argv.slice(2);
  const home = path.dirname(require.resolve("speedscope/package.json"));
  const browser = await chromium.launch({ executablePath, args: ["--enable-unsafe-swiftshader"] });
  try {
    const page = await browser.newPage({ viewport: { width: 400, height: 300 }, offline: true });
    page.setDefaultTimeout(120_000);
    const results = [];
    for (const file of files) {
      await page.goto(pathToFileURL(path.join(home, "dist/release/index.html")).href);
      await page.setInputFiles("input[type=file]", file);
      results.push(await (await page.waitForFunction(loadedProfiles, null, { polling: 50 })).jsonValue());
    }
    console.log(JSON.stringify(results));
  } finally {
    await browser.close();
  }
}

main();
