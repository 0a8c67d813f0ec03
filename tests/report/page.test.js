// Clicks through the pages that test_page.py left in the working folder. It sees only what a user
// sees: the text of the page and the pixels of the graph.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { launch, open } = require("./browser");

const ROW = 18;
const tests = [];
const test = (name, file, body, options) => tests.push({ name, file, body, options });

// The point `across` the graph, from 0 to 1, in a row counted from the root's side.
async function pointAt(page, across, row) {
  const box = await page.locator("#graph canvas").boundingBox();
  const hangs = (await page.getAttribute("#inverted", "aria-pressed")) === "true";
  const fromRoot = (row + 0.5) * ROW;
  return [box.x + across * box.width, hangs ? box.y + fromRoot : box.y + box.height - fromRoot];
}

const click = async (page, across, row) => page.mouse.click(...(await pointAt(page, across, row)));

async function tooltipAt(page, across, row) {
  await page.mouse.move(...(await pointAt(page, across, row)));
  return page.locator("#tooltip").evaluate((tooltip) => (tooltip.hidden ? "" : tooltip.innerText.replace(/\s+/g, " ")));
}

// From the top edge of the box, clear of its label.
async function colourAt(page, across, row) {
  return page.locator("canvas").evaluate((canvas, [x, y]) => {
    const bounds = canvas.getBoundingClientRect();
    return [...canvas.getContext("2d").getImageData(x - bounds.x, y - bounds.y - 7, 1, 1).data];
  }, await pointAt(page, across, row));
}

const rowsOf = (page) =>
  page.locator("#top tbody tr").evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
const namesOf = (page) => page.locator("td.name").allTextContents();
const matched = (page) => page.textContent("#matched");
const current = (page) => page.textContent("#status code");

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

test("tooltips, zoom, Back and reset", "plain.html", async (page) => {
  assert.equal(await page.textContent("h1"), "</title><i>run</i>");
  assert.equal(await tooltipAt(page, 0.9, 2), "write Total 25.00% · 25 samples Self 5.00% · 5 samples Kind native");
  assert.equal(await tooltipAt(page, 0.98, 3), "");
  await click(page, 0.2, 2);
  assert.match(await tooltipAt(page, 0.95, 3), /^scan Total 30.00% .* Of the zoom 75.00% Kind inlined/);
  assert.deepEqual(await namesOf(page), ["scan", "StubRoutines::copy", "main", "parse"]);
  await page.reload();
  assert.equal(await current(page), "parse");
  await click(page, 0.5, 1);
  assert.match(await tooltipAt(page, 0.9, 2), /^write/);
  await page.goBack();
  assert.match(await tooltipAt(page, 0.9, 2), /^parse/);
  await page.click("#reset");
  assert.match(await tooltipAt(page, 0.9, 2), /^write/);
});

test("search counts a stack once", "plain.html", async (page) => {
  const before = await colourAt(page, 0.5, 2);
  await page.fill("#search", "walk");
  assert.equal(await matched(page), "35.00% matched · 1 function");
  assert.notDeepEqual(await colourAt(page, 0.5, 2), before);
  await page.fill("#search", "walk|copy");
  assert.equal(await matched(page), "0.00% matched · 0 functions");
  await page.click("#regex");
  assert.equal(await matched(page), "45.00% matched · 2 functions");
  assert.deepEqual(await namesOf(page), ["StubRoutines::copy", "walk"]);
  await click(page, 0.2, 2);
  assert.match(await matched(page), /25.00% of the zoom/);
  await page.fill("#search", "(");
  assert.match(await matched(page), /Invalid regular expression/);
});

test("the table and the inverted view", "plain.html", async (page) => {
  const rows = await rowsOf(page);
  assert.deepEqual(rows[0], ["30.00%", "30", "30.00%", "30", "stub", "StubRoutines::copy", "callers"]);
  assert.deepEqual(rows.at(-1), ["0.00%", "0", "35.00%", "35", "compiled", "walk", ""]);
  await page.click("th >> text=Total %");
  assert.deepEqual((await namesOf(page)).slice(0, 3), ["main", "parse", "walk"]);
  await page.click("td.name >> text=parse");
  assert.equal(await matched(page), "40.00% matched · 1 function");

  await page.click("#inverted");
  assert.match(await tooltipAt(page, 0.1, 1), /^StubRoutines::copy Self 30.00%/);
  assert.match(await tooltipAt(page, 0.1, 2), /^walk Total 20.00%/);
  assert.match(await tooltipAt(page, 0.25, 2), /^parse Total 10.00%/);
  await page.click("tr:has-text('sys_write') >> text=callers");
  assert.match(await tooltipAt(page, 0.99, 2), /^write Total 20.00%/);
});

test("the legend has the graph's colours", "plain.html", async (page) => {
  const places = { stub: [0.05, 3], interpreter: [0.5, 3], compiled: [0.2, 2], inlined: [0.3, 3], native: [0.9, 2], kernel: [0.9, 3] };
  const legend = await page.locator("#legend button").evaluateAll((buttons) =>
    buttons.map((button) => [button.textContent, getComputedStyle(button.firstChild).backgroundColor.match(/\d+/g)]));
  assert.deepEqual(legend.map(([text]) => text),
    ["stub30.00%", "interpreter15.00%", "compiled0.00%", "inlined30.00%", "native5.00%", "kernel20.00%"]);
  for (const [kind, place] of Object.entries(places)) {
    const drawn = await colourAt(page, ...place);
    const distance = ([, colour]) => Math.hypot(...colour.map((part, i) => part - drawn[i]));
    assert.ok(legend.reduce((a, b) => (distance(a) < distance(b) ? a : b))[0].startsWith(kind), kind);
  }
  await page.click("#legend >> text=kernel");
  assert.deepEqual(await namesOf(page), ["sys_write"]);
});

test("the keyboard alone", "plain.html", async (page) => {
  await press(page, "ArrowUp", "ArrowUp", "ArrowUp", "ArrowRight");
  assert.equal(await current(page), "walk");
  await press(page, "Enter");
  assert.match(await page.textContent("#scope"), /through walk/);
  await press(page, "Backspace");
  assert.equal(await current(page), "main");
  await press(page, "/", "c", "o", "p", "y", "Enter");
  assert.match(await page.textContent("#status"), /^StubRoutines::copyTotal 20.00%/);
  await press(page, "Enter");
  assert.match(await page.textContent("#status"), /^StubRoutines::copyTotal 10.00%/);
  await press(page, "Escape", "Escape");
  assert.equal(await matched(page), "");
  assert.ok(await page.isDisabled("#reset"));
  await press(page, "i", "ArrowDown", "ArrowDown", "f");
  assert.equal(await matched(page), "30.00% matched · 1 function");
  await press(page, "?");
  assert.ok(await page.isVisible("#help"));
});

test("dark follows the system, and fits a phone", "plain.html", async (page) => {
  const brightness = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)));
  assert.ok((await brightness()) < 50);
  await page.click("#dark");
  assert.ok((await brightness()) > 200);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
}, { colorScheme: "dark", viewport: { width: 360, height: 700 } });

test("a comparison", "diff.html", async (page) => {
  assert.deepEqual((await rowsOf(page)).filter((row) => /scan|gone/.test(row[7])).map((row) => row.slice(0, 3)),
    [["−30.00", "60.00%", "30.00%"], ["−15.00", "15.00%", "0.00%"]]);
  assert.match(await tooltipAt(page, 0.2, 2), /^parse .* Base 60.00% · 120 samples Change −20.00 points/);
  const redness = ([red, , blue]) => red - blue;
  assert.ok(redness(await colourAt(page, 0.2, 2)) < -50);
  assert.ok(redness(await colourAt(page, 0.5, 2)) > 50);
  assert.equal(redness(await colourAt(page, 0.9, 2)), 0);
  await page.click("#base-widths");
  assert.match(await tooltipAt(page, 0.1, 2), /^gone Total 0.00%/);
});

test("names stay whole, and stay text", "names.html", async (page) => {
  const names = JSON.parse(fs.readFileSync("names.json"));
  assert.deepEqual((await namesOf(page)).sort(), names.sort());
  assert.equal(await page.title(), "input.txt · Stubscope");
  assert.match(await page.textContent("#facts"), /16 samples4.00 ms of cpu-clock/);
  await page.fill("#search", "f<void(*)(int)>");
  assert.equal(await matched(page), "6.25% matched · 1 function");
  await page.fill("#search", "</script>");
  await press(page, "Enter");
  assert.ok((await tooltipAt(page, 0.5, 2)).startsWith(names.find((name) => name.startsWith("</script>"))));
  assert.equal(await page.locator("script").count(), 2);
});

test("50,000 functions and a stack 20,000 deep", "large.html", async (page) => {
  assert.equal(await page.textContent("#scope"), "50,103");
  assert.match(await tooltipAt(page, 0.4, 3), /^function\d+ Total <0.01%/);
  await page.fill("#search", "function49999");
  await press(page, "Enter");
  assert.match(await tooltipAt(page, 0.5, 2), /^group99/);
  await page.fill("#search", "bottom");
  await press(page, "Enter");
  assert.equal(await current(page), "bottom");
  await page.click("#inverted");
  assert.match(await tooltipAt(page, 0.1, 9), /^recurse Total 20.00%/);
});

async function main() {
  const browser = await launch();
  for (const { name, file, body, options } of tests) {
    const page = await open(browser, file, options);
    try {
      await body(page);
      assert.deepEqual(page.problems, []);
      console.log(`ok: ${name}`);
    } catch (error) {
      console.log(`FAILED: ${name}`, error, page.problems);
      process.exitCode = 1;
    }
    await page.close();
  }
  await browser.close();
}

main();
