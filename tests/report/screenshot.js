#!/usr/bin/env node
// Takes a picture of a report. Run `npm ci` in this folder first.
const { launch, newTab, open } = require("./browser");

async function main([file, picture, size = "1280x800", theme = "light", program]) {
  if (!picture) throw new Error("usage: screenshot.js PAGE[#STATE] PNG [WIDTHxHEIGHT [light|dark [chromium|firefox-esr]]]");
  const [width, height] = size.split("x").map(Number);
  const browser = await launch(program);
  try {
    const page = await newTab(browser);
    await open(page, file, { width, height });
    if (theme === "dark") await page.keyboard.press("d");
    await page.screenshot({ path: picture });
    if (page.problems.length) throw new Error(page.problems.join("\n"));
  } finally {
    await browser.close();
  }
}

main(process.argv.slice(2)).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
