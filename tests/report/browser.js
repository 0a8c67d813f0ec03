// Opens reports in the Chromium or the Firefox on PATH, which get no network.
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const puppeteer = require("puppeteer-core");

const PATIENCE_MS = 180_000;
const BROWSERS = {
  chromium: {
    browser: "chrome",
    pipe: true,
    args: [
      "--no-sandbox", "--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND",
      // These only spare processes, which cost more than the tests do.
      "--disable-gpu", "--disable-features=BackForwardCache,RenderDocument,SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup",
    ],
  },
  // Puppeteer's own settings turn off updates and telemetry.
  "firefox-esr": { browser: "firefox", extraPrefsFirefox: { "network.dns.disabled": true } },
};

function launch(name = "chromium") {
  const executablePath = process.env.PATH.split(path.delimiter)
    .map((folder) => path.join(folder, name))
    .find((file) => fs.existsSync(file));
  if (!executablePath) throw new Error(`${name} is not on PATH`);
  return puppeteer.launch({ executablePath, timeout: PATIENCE_MS, ...BROWSERS[name] });
}

// Whatever goes wrong in the tab is added to `page.problems`.
async function newTab(browser) {
  const page = await browser.newPage();
  page.setDefaultTimeout(PATIENCE_MS);
  page.problems = [];
  page.on("pageerror", (error) => page.problems.push(error.message));
  page.on("console", (message) => message.type() === "error" && page.problems.push(message.text()));
  page.on("request", (request) => /^(file|blob|data):/.test(request.url()) || page.problems.push(request.url()));
  return page;
}

// `file` may end in "#STATE". Returns once the graph is drawn.
async function open(page, file, viewport = { width: 1366, height: 768 }) {
  const [name, state = ""] = file.split(/(?=#)/);
  const failure = new AbortController();
  const fail = (error) => failure.abort(error);
  page.on("pageerror", fail);
  await page.setViewport(viewport);
  // A new query makes it a new document.
  await page.goto(`${pathToFileURL(name)}?${(open.count = (open.count ?? 0) + 1)}${state}`);
  await page.waitForSelector("body.ready", { signal: failure.signal });
  page.off("pageerror", fail);
}

module.exports = { launch, newTab, open };
