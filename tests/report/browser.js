// Opens reports in the Chromium on PATH, offline.
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

function launch() {
  const executablePath = process.env.PATH.split(path.delimiter)
    .map((folder) => path.join(folder, "chromium"))
    .find((file) => fs.existsSync(file));
  if (!executablePath) throw new Error("chromium is not on PATH");
  return chromium.launch({ executablePath });
}

// `file` may end in "#STATE". Whatever goes wrong in the page is added to `page.problems`.
async function open(browser, file, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, offline: true, ...options });
  page.problems = [];
  page.on("pageerror", (error) => page.problems.push(error.message));
  page.on("console", (message) => message.type() === "error" && page.problems.push(message.text()));
  page.on("request", (request) => request.url().startsWith("file:") || page.problems.push(request.url()));
  const [name, state = ""] = file.split(/(?=#)/);
  await page.goto(pathToFileURL(name) + state);
  return page;
}

module.exports = { launch, open };
