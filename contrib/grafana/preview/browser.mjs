// Takes the screenshots. Usage: node browser.mjs DASHBOARDS OUTPUT < SHOTS
// SHOTS is a JSON list of {name, url, clicks}. A click is a panel's title and the text of a link
// in it. The servers must be on loopback, so run this in a test pool's network namespace.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { chromium } from "playwright-core";

const [dashboards, output] = process.argv.slice(2);
const here = import.meta.dirname;
const PORTS = { prometheus: 9090, influxdb: 8086, graphite: 8080 };
const SITE = "http://localhost";
const PAGE = `<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="/bundle.css">
  <style>html, body { height: auto !important; overflow: visible !important }</style>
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
function whatLooksWrong() {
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
  }
  return faults;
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
for (const { name, url, clicks = [] } of JSON.parse(readFileSync(0, "utf8"))) {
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
  await page.screenshot({ path: join(output, `${name}.png`) });
  for (const fault of await page.evaluate(whatLooksWrong)) faults.add(fault);
  console.log([join(output, `${name}.png`), ...faults].join("\n  "));
  if (faults.size) process.exitCode = 1;
  await page.close();
}
await browser.close();
