// Takes the screenshots. Usage: node browser.mjs DASHBOARDS OUTPUT < SHOTS
// SHOTS is a JSON list of {name, url, clicks, filled}. A click is a panel's title and the text of a
// link in it. With `filled`, every table must have a row. The servers must be on loopback, so run
// this in a test pool's network namespace.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { chromium } from "playwright-core";

const [dashboards, output] = process.argv.slice(2);
const here = import.meta.dirname;
const PORTS = { prometheus: 9090, influxdb: 8086, graphite: 8080 };
const SITE = "http://localhost";
const SETTLE_MS = 60_000;
// A table has `content-visibility: auto`. Chromium would leave it undrawn while it is outside the
// window, and for some frames after the window has grown.
const PAGE = `<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="/bundle.css">
  <style>html, body { height: auto !important; overflow: visible !important }
    [role=grid] { content-visibility: visible !important }</style>
  <script>window.__grafana_public_path__ = "/public/"; window.process = { env: {} };
    window.grafanaBootData = { settings: {}, user: {}, navTree: [] }</script>
  <main style="padding: 16px"></main><script src="/bundle.js"></script>`;

const files = new Map(readdirSync(dashboards, { recursive: true })
  .map((path) => [basename(path), join(dashboards, path)]));

async function serve(route) {
  const { pathname, search } = new URL(route.request().url());
  const [, first, rest] = /^\/([^/]*)(.*)/.exec(pathname);
  if (first in PORTS) {
    const url = `http://127.0.0.1:${PORTS[first]}${rest}${search}`;
    return route.fulfill({ response: await route.fetch({ url, timeout: 0 }) });
  }
  if (first === "d" && !rest.endsWith(".json")) {
    return route.fulfill({ contentType: "text/html", body: PAGE });
  }
  const path = first === "d" ? files.get(basename(rest))
    : join(here, pathname.replace("/public/build", "node_modules/@grafana/ui/dist/public"));
  // The fonts are not in the package, so the machine's own Inter is used.
  return route.fulfill({ path }).catch(() => route.fulfill({ body: "" }));
}

/** Runs in the page. */
function whatLooksWrong(filled) {
  const faults = [];
  for (const panel of document.querySelectorAll("section")) {
    const all = (selector) => [...panel.querySelectorAll(selector)];
    const fault = (text) => faults.push(`${panel.querySelector("h2").textContent}: ${text}`);
    for (const part of all("h2, [role=grid], [role=gridcell], [role=row] > * *")) {
      if (part.clientWidth && part.scrollWidth > part.clientWidth + 1) {
        fault(`"${part.textContent.slice(0, 60)}" is clipped`);
      }
    }
    const colors = all("[data-testid=series-icon]")
      .map((icon) => getComputedStyle(icon).background);
    if (new Set(colors).size < colors.length) fault("series share a colour");
    if (colors.length > 8) fault(`${colors.length} series are too many to read`);
    if (panel.innerText.trim() === panel.querySelector("h2").innerText) fault("it is blank");
    if (filled && all("[data-empty=table]").length) fault("it has no rows");
  }
  return faults;
}

/** Runs in the page. Finds the panels with a text or graph whose place in the picture is empty. */
async function whatIsNotIn(base64) {
  const picture = await createImageBitmap(
    new Blob([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))]));
  const canvas = new OffscreenCanvas(picture.width, picture.height)
    .getContext("2d", { willReadFrequently: true });
  canvas.drawImage(picture, 0, 0);
  function isEmpty({ x, y, width, height }) {
    const pixels = new Uint32Array(canvas.getImageData(x, y, width, height).data.buffer);
    return pixels.every((pixel) => pixel === pixels[0]);
  }
  function placesIn(panel) {
    const places = [...panel.querySelectorAll("canvas")].map((one) => one.getBoundingClientRect());
    const texts = document.createTreeWalker(panel, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      const { data, parentElement } = texts.currentNode;
      const range = new Range();
      range.selectNode(texts.currentNode);
      const place = range.getBoundingClientRect();
      // A long table also has rows that one must scroll to.
      const { bottom } = parentElement.closest("[role=grid], section").getBoundingClientRect();
      if (data.trim() && place.bottom <= bottom) places.push(place);
    }
    return places.filter(({ width, height }) => width >= 1 && height >= 1);
  }
  return [...document.querySelectorAll("section")]
    .filter((panel) => placesIn(panel).some(isEmpty))
    .map((panel) => `${panel.querySelector("h2").textContent}: it is not all in the picture`);
}

/** Panels are drawn some time after their data has come, so this waits for a good picture. The
 * checks count only if the page looked the same before and after them. */
async function checkedPicture(page, filled) {
  const deadline = Date.now() + SETTLE_MS;
  let picture = await page.screenshot();
  for (;;) {
    const faults = [...await page.evaluate(whatLooksWrong, filled),
      ...await page.evaluate(whatIsNotIn, picture.toString("base64"))];
    const next = await page.screenshot();
    if (!next.equals(picture)) faults.push("the page keeps changing");
    if (!faults.length || Date.now() > deadline) return { picture, faults };
    picture = next;
  }
}

/** Proves the check on the pixels, with tables that are in the page but not drawn. */
async function noticesUndrawnTables(page) {
  const picture = await page.screenshot({ style: "[role=grid] { opacity: 0 }" });
  const faults = await page.evaluate(whatIsNotIn, picture.toString("base64"));
  return faults.length === await page.locator("section:has([role=grid])").count();
}

async function open(page, url) {
  await page.goto(url);
  await page.waitForFunction(() => window.isLoaded?.(), null, { polling: 200 });
  await page.waitForLoadState("networkidle");
}

const browser = await chromium.launch({
  executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic"],
});
mkdirSync(output, { recursive: true });
for (const { name, url, clicks = [], filled = false } of JSON.parse(readFileSync(0, "utf8"))) {
  const page = await browser.newPage({ viewport: { width: 1366, height: 400 }, locale: "en-GB" });
  const faults = new Set();
  page.setDefaultTimeout(300_000);
  page.on("pageerror", (error) => console.log(`${name}: ${error.stack}`, process.exitCode = 1));
  page.on("console", (line) => line.type() === "error" && faults.add(line.text()));
  await page.route("**", serve);
  await open(page, SITE + url);
  for (const [title, text] of clicks) {
    const panel = page.locator("section", { has: page.locator(`h2:text-is("${title}")`) });
    const link = await panel.locator("a", { hasText: text }).first().getAttribute("href");
    const first = new URL(SITE + url).searchParams;
    await open(page, `${SITE}${link}&interval=${first.get("interval")}&now=${first.get("to")}`);
  }
  const height = await page.evaluate(() => document.querySelector("main").scrollHeight);
  await page.setViewportSize({ width: 1366, height });
  const checked = await checkedPicture(page, filled);
  writeFileSync(join(output, `${name}.png`), checked.picture);
  for (const fault of checked.faults) faults.add(fault);
  if (filled && !faults.size && !await noticesUndrawnTables(page)) {
    faults.add("an undrawn table would have passed");
  }
  console.log([join(output, `${name}.png`), ...faults].join("\n  "));
  if (faults.size) process.exitCode = 1;
  await page.close();
}
await browser.close();
