// Usage: page.test.js BROWSER. Clicks through the pages that test_page.py left in the working folder.
// It sees only what a user sees: the text of the page and the pixels of the graph.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { launch, newTab, open } = require("./browser");

const ROW = 18;
const PHONE = { width: 390, height: 760 };
const tests = [];
const test = (name, file, body, viewport) => tests.push({ name, file, body, viewport });
let page;

const textsOf = (selector) =>
  page.evaluate((css) => [...document.querySelectorAll(css)].map((each) => each.innerText.replace(/\s+/g, " ").trim()), selector);
const textOf = async (selector) => (await textsOf(selector))[0];
const boundsOf = (selector) => page.evaluate((css) => document.querySelector(css).getBoundingClientRect().toJSON(), selector);
const names = () => textsOf("#top td.name button");
const matched = () => textOf("#matched");
const current = () => textOf("#status code");
const brightness = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)));

async function press(...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

// Clicks, with the mouse, the first element whose text begins so.
async function choose(selector, text = "") {
  await page.mouse.click(...(await page.evaluate((css, start) => {
    const found = [...document.querySelectorAll(css)].find((each) => each.textContent.startsWith(start));
    found.scrollIntoView({ block: "nearest" });
    const { x, y, width, height } = found.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
  }, selector, text)));
}

async function paste(text) {
  await page.evaluate((value) => {
    const input = Object.assign(document.getElementById("search"), { value });
    input.focus();
    input.dispatchEvent(new Event("input"));
  }, text);
  await page.waitForFunction(() => !document.getElementById("matched").textContent.startsWith("Searching"), { polling: "mutation" });
}

const back = () => page.evaluate(() => new Promise((resolve) => {
  addEventListener("popstate", () => resolve(), { once: true });
  history.back();
}));

// The point `across` the graph, from 0 to 1, in a row counted from the root's side. It waits for
// the next frame, which brings the events of earlier scrolling and resizing: they would hide a tooltip.
const pointAt = (across, row) => page.evaluate(async (share, fromRoot) => {
  await new Promise(requestAnimationFrame);
  const { x, top, bottom, width } = document.querySelector("#graph canvas").getBoundingClientRect();
  const hangs = document.getElementById("inverted").getAttribute("aria-pressed") === "true";
  return [x + share * width, hangs ? top + fromRoot : bottom - fromRoot];
}, across, (row + 0.5) * ROW);

const click = async (across, row, options) => page.mouse.click(...(await pointAt(across, row)), options);

async function tooltipAt(across, row) {
  await page.mouse.move(...(await pointAt(across, row)));
  return (await textOf("#tooltip:not([hidden])")) ?? "";
}

// By default from the top edge of the box, clear of its label.
async function colourAt(across, row, below = -7) {
  return page.evaluate(([x, y], down) => {
    const canvas = document.querySelector("#graph canvas");
    const bounds = canvas.getBoundingClientRect();
    return [...canvas.getContext("2d").getImageData(x - bounds.x, y - bounds.y + down, 1, 1).data];
  }, await pointAt(across, row), below);
}

// For each tenth of a chart's time, the colour at its foot, or "" where there is no bar.
const barsOf = (selector) => page.evaluate((css) => {
  const canvas = document.querySelector(css);
  return Array.from({ length: 10 }, (_, i) => {
    const { data } = canvas.getContext("2d").getImageData(((i + 0.5) / 10) * canvas.width, canvas.height - 1, 1, 1);
    return data[3] ? data.join() : "";
  });
}, selector);
// As letters, where equal colours get equal ones.
const patternOf = (bars) => bars.map((bar) => (bar ? "abcd"[[...new Set(bars.filter(Boolean))].indexOf(bar)] : ".")).join("");

async function assertInSight(selector) {
  const { left, top, right, bottom, height } = await boundsOf(selector);
  const window = page.viewport();
  assert.ok(height > 0 && left >= 0 && top >= 0 && right <= window.width && bottom <= window.height, selector);
}

test("tooltips, zoom and Back", "plain.html", async () => {
  assert.match(await textOf("h1"), /^<\/title><i>run<\/i> --long/);
  assert.ok((await boundsOf("header")).height < 30);
  for (const part of ["#status", "#top tbody tr:last-child", "#show-about"]) await assertInSight(part);
  assert.equal(await tooltipAt(0.9, 2), "write Total 25.00% · 25 samples Self 5.00% · 5 samples Kind native");
  assert.equal(await tooltipAt(0.98, 3), "");
  await click(0.35, 2, { count: 2 });
  assert.equal(await current(), "parse");
  assert.match(await tooltipAt(0.95, 3), /^scan Total 30.00% .* Of the zoom 75.00% Kind inlined/);
  assert.deepEqual(await names(), ["scan", "StubRoutines::copy", "main", "parse"]);
  await open(page, `plain.html${await page.evaluate(() => location.hash)}`);
  assert.equal(await current(), "parse");

  await choose("#reset");
  await press("d", "/", "w", "a", "l");
  assert.equal(await matched(), "35.00% matched");
  await back();
  assert.equal(await matched(), "");
  await back();
  assert.equal(await current(), "parse");
  assert.ok((await brightness()) < 50);
});

test("search counts a stack once, and cannot freeze the page", "plain.html", async () => {
  const before = await colourAt(0.5, 2);
  await paste("walk ");
  assert.equal(await matched(), "35.00% matched");
  assert.notDeepEqual(await colourAt(0.5, 2), before);
  // Below the callers of a match, a band has its share.
  const [inBand, pastBand] = [await colourAt(0.33, 1, 6), await colourAt(0.37, 1, 6)];
  assert.deepEqual([inBand, pastBand], [await colourAt(0.5, 2), await colourAt(0.37, 1)]);
  await paste("walk|copy");
  assert.equal(await matched(), "0.00% matched");
  await choose("#regex");
  await paste("walk|stub\\Soutines");
  assert.equal(await matched(), "45.00% matched");
  assert.deepEqual(await names(), ["StubRoutines::copy", "walk"]);
  await click(0.2, 2);
  assert.match(await matched(), /25.00% of the zoom/);
  await paste("(");
  assert.match(await matched(), /^Not a regular expression/);

  await open(page, `names.html#regex=1&search=${encodeURIComponent("^(\\w+)+(?=!)")}`);
  assert.match(await matched(), /^Searching/);
  await paste("(\\w+\\.?)+Map$");
  assert.equal(await matched(), "0.00% matched");
  await paste("^x$");
  assert.equal(await matched(), "6.25% matched");
});

test("the table, a function's callers and callees, and the inverted view", "plain.html", async () => {
  const rows = await textsOf("#top tbody tr");
  assert.equal(rows[0], "30.00% 30 30.00% 30 StubRoutines::copy stub");
  assert.equal(rows.at(-1), "0.00% 0 35.00% 35 walk compiled");
  await choose("th button", "Total");
  assert.deepEqual((await names()).slice(0, 3), ["main", "parse", "walk"]);
  await choose("td.name button", "walk");
  assert.deepEqual(await textsOf("#callers tr:not(.group)"), ["35.00% 35 main", "20.00% 20 walk"]);
  assert.deepEqual(await textsOf("#callees tr:not(.group)"),
    ["20.00% 20 StubRoutines::copy", "20.00% 20 walk", "15.00% 15 Interpreter::iadd"]);
  await choose("#callees button", "Stub");
  assert.deepEqual(await textsOf("#callers tr:not(.group)"), ["20.00% 20 walk", "10.00% 10 parse"]);
  await click(0.2, 2);
  assert.deepEqual(await textsOf("#callers tr:not(.group)"), ["10.00% 10 parse"]);

  await press("Escape", "i");
  assert.equal(await current(), "all stacks through parse");
  assert.match(await tooltipAt(0.9, 1), /^StubRoutines::copy Self 10.00%/);
  await click(0.9, 2);
  assert.deepEqual(await names(), ["StubRoutines::copy", "main", "parse"]);
  await press("i");
  assert.equal(await current(), "parse");

  await press("Escape", "i");
  assert.match(await tooltipAt(0.1, 1), /^StubRoutines::copy Self 30.00%/);
  assert.match(await tooltipAt(0.25, 2), /^parse Total 10.00%/);
  await click(0.1, 2);
  assert.deepEqual(await names(), ["StubRoutines::copy", "main", "walk"]);
});

test("the legend has the graph's colours, and follows the zoom", "plain.html", async () => {
  const places = { stub: [0.05, 3], interpreter: [0.5, 3], compiled: [0.2, 2], inlined: [0.3, 3], native: [0.9, 2], kernel: [0.9, 3] };
  assert.deepEqual(await textsOf("#legend button"),
    ["stub 30.00%", "interpreter 15.00%", "compiled", "inlined 30.00%", "native 5.00%", "kernel 20.00%"]);
  const colours = await page.evaluate(() =>
    [...document.querySelectorAll("#legend .swatch")].map((swatch) => getComputedStyle(swatch).backgroundColor.match(/\d+/g)));
  for (const [i, place] of Object.values(places).entries()) {
    const drawn = await colourAt(...place);
    const distances = colours.map((colour) => Math.hypot(...colour.map((part, channel) => part - drawn[channel])));
    assert.equal(distances.indexOf(Math.min(...distances)), i);
  }
  await click(0.9, 2);
  await choose("#legend button", "native");
  assert.equal(await textOf("#legend [aria-pressed=true]"), "native 20.00%");
  assert.equal(await matched(), "20.00% ran in native code itself · 100.00% with its callees");
  assert.deepEqual(await names(), ["write", "main"]);
});

test("the keyboard alone, whatever the mouse points at", "plain.html", async () => {
  await tooltipAt(0.9, 2);
  await press("ArrowUp", "ArrowUp", "ArrowUp", "ArrowRight");
  assert.equal(await current(), "walk");
  await page.evaluate(() => (navigator.clipboard.writeText = (text) => (window.copied = text)));
  await press("c", "f");
  assert.equal(await page.evaluate(() => window.copied), "walk");
  assert.equal(await textOf("#function-name"), "walk");
  await press("Escape", "Enter");
  assert.match(await textOf("#scope"), /through walk/);
  await press("Backspace");
  assert.equal(await current(), "main");
  await press("/", "c", "o", "p", "y", "Enter");
  assert.match(await textOf("#status"), /^StubRoutines::copy Total 20.00%/);
  await press("Enter");
  assert.match(await textOf("#status"), /^StubRoutines::copy Total 10.00%/);
  await press("Escape", "Escape");
  assert.deepEqual([await matched(), await current()], ["", "all"]);
  await press("?");
  await assertInSight("#help");
});

test("a range is what --from and --to give", "part.html", async () => {
  const expected = await textsOf("#top tbody tr");
  assert.equal(expected[0], "42.86% 300.00 ms 42.86% 300.00 ms hot optimized 67%, baseline 33%");
  await open(page, "timed.html");
  const { x, y, width } = await boundsOf("#lanes canvas");
  await page.mouse.move(x + 0.6 * width, y + 5);
  await page.mouse.down();
  await page.mouse.move(x + 0.3 * width, y + 5);
  await page.mouse.up();
  const range = new URLSearchParams(await page.evaluate(() => location.hash.slice(1)));
  assert.ok(Math.abs(range.get("from") - 0.3) < 0.005 && Math.abs(range.get("to") - 0.6) < 0.005, range);
  await open(page, "timed.html#from=0.3&to=0.6");
  assert.deepEqual(await textsOf("#top tbody tr"), expected);
  await choose("#magnify");
  assert.equal(patternOf(await barsOf("#lanes .lane:nth-child(2) canvas")), ".......aaa");
});

test("threads, pools, processes, roles and waiting", "timed.html", async () => {
  assert.deepEqual(await textsOf("#chips button"), ["application 90.00%", "collector 10.00%", "running 60.00%", "waiting 40.00%"]);
  assert.deepEqual(await textsOf("#lanes button"),
    ["pool-1-thread-1 40.00%", "GC Thread#0 10.00%", "helper 10.00%", "pool-1-thread-2 40.00%"]);
  assert.equal(patternOf(await barsOf("#lanes .lane:last-child canvas")), "aaaaaaaaaa");
  await choose("#chips button", "running");
  assert.deepEqual(await names(), ["hot", "evacuate", "work"]);
  await choose("#lanes button", "helper");
  await choose("#lanes button", "GC");
  assert.deepEqual(await names(), ["evacuate", "work"]);
  await choose("#clear");
  await choose("#pools");
  assert.match(await tooltipAt(0.5, 1), /^pool-\S*\* Total 80.00% .* Waiting 40.00% · 1.00 s/);
  await page.select("#process", "20");
  assert.deepEqual(await names(), ["work"]);
});

test("one function is one frame, with its tiers over time", "timed.html", async () => {
  assert.match(await tooltipAt(0.3, 2), /^hot Total 40.00% .* Kind optimized 60%, interpreter 20%, baseline 20%$/);
  assert.equal(await textOf("#compiled"), "2");
  await click(0.3, 2);
  await choose("#inspect");
  assert.equal(patternOf(await barsOf("#history-bars")), "aabbcccccc");
  assert.match(await textOf("#listings"), /Hot lines absent.c .* 40.00% 40.00% 7/);
  await choose("#tabs button", "Tiers");
  assert.deepEqual(await textsOf("#tiers td"), ["baseline at 0.2 s, retired at 0.4 s", "optimized at 0.4 s"]);
});

test("a night of windows, in which the clocks go back", "night.html", async () => {
  assert.deepEqual(await textsOf("#axis span"), ["22:00", "23:00", "10-25", "01:00", "02:00", "02:00", "03:00", "04:00"]);
  const [lane, gap] = [await boundsOf("#lanes canvas"), await boundsOf("#gaps span")];
  assert.deepEqual([gap.left, gap.right].map((x) => Math.round((80 * (x - lane.x)) / lane.width)), [30, 40]);
  assert.deepEqual(await textsOf("#process option"), ["All processes", "unit shop.service", "container 0123456789ab", "java 7", "tar 7"]);
  await page.select("#process", "7 tar");
  assert.deepEqual(await names(), ["deflate"]);
  await page.select("#process", "unit shop.service");
  assert.deepEqual(await names(), ["serve", "retry"]);
  await page.type("#from", "3:05\n");
  await page.type("#to", "03:10\n");
  assert.deepEqual([await names(), await page.$eval("#from", (input) => input.value)], [["retry"], "03:05:00"]);
  assert.match(await textOf("#status"), /300 samples/);
});

test("a comparison", "diff.html", async () => {
  const [rises, falls] = await textsOf("#top tbody");
  assert.match(rises, /^Rises: 2 beyond noise \+30.00 ▲ 0.00→30.00% \S+ ▲ \S+ StubRoutines::copy new ?stub/);
  assert.match(falls, /^Falls: 1 beyond noise −40.00 ▼ 70.00→30.00% .* scan inlined .*−5.00 5.00→0.00% \S+ \S+ gone gone/);
  assert.match(await tooltipAt(0.3, 3), /^scan .* Base 70.00% · 140 samples Change −40.00 points, beyond noise/);
  const redness = ([red, , blue]) => red - blue;
  assert.ok(redness(await colourAt(0.3, 3)) < -50);
  assert.ok(redness(await colourAt(0.5, 2)) > 50);
  assert.equal(redness(await colourAt(0.9, 2)), 0);
  await choose("#base-widths");
  assert.match(await tooltipAt(0.02, 2), /^gone Total 0.00% .* gone here/);
  assert.match(await tooltipAt(0.3, 2), /^parse .* Kind compiled/);
});

test("names stay whole, and stay text, on a phone", "names.html", async () => {
  const awkward = JSON.parse(fs.readFileSync("names.json"));
  assert.deepEqual((await names()).sort(), awkward.sort());
  assert.equal(await page.title(), "input.txt · Stubscope");
  assert.match(await textOf("#facts"), /16 samples 4.00 ms of cpu-clock/);
  await paste("f<void(*)(int)>");
  assert.equal(await matched(), "6.25% matched");
  await paste("longlong");
  await press("Enter");
  assert.match(await tooltipAt(0.5, 2), /^longlong.* … .* Total 6.25%/);
  for (const part of ["#tooltip", "#status dl"]) await assertInSight(part);
  await press("Escape", "Escape");
  await choose("td.name button", "函数");
  await assertInSight("#graph");
  assert.equal(await current(), "函数 😀 é");
  assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= PHONE.width);
}, PHONE);

test("touch", "timed.html", async () => {
  await page.touchscreen.tap(...(await pointAt(0.3, 2)));
  await page.waitForSelector("#inspect:enabled");
  assert.equal(await current(), "hot");
  const { x, y, width } = await boundsOf("#lanes canvas");
  const finger = await page.touchscreen.touchStart(x + 0.5 * width, y + 5);
  await finger.move(x + 0.9 * width, y + 5);
  await finger.end();
  await page.waitForSelector("#clear:enabled");
  assert.match(await textOf("#status"), /^hot .* Kind optimized$/);
}, PHONE);

test("no samples, and nonsense in the address", "timed.html#zoom=7.7&pick=99&from=5&to=x&span=9-1&kind=x", async () => {
  assert.deepEqual([await current(), await names()], ["No samples are selected.", []]);
});

test("50,000 functions and a stack 20,000 deep", "large.html", async () => {
  assert.equal(await textOf("#scope"), "50,103");
  assert.match(await tooltipAt(0.4, 3), /^function\d+ Total <0.01%/);
  await paste("function49999");
  await press("Enter");
  assert.match(await tooltipAt(0.5, 2), /^group99/);
  await paste("bottom");
  await press("Enter");
  assert.equal(await current(), "bottom");
  await choose("#inverted");
  assert.match(await tooltipAt(0.1, 9), /^recurse Total 20.00%/);
});

async function main([program]) {
  const browser = await launch(program);
  page = await newTab(browser);
  for (const { name, file, body, viewport } of tests) {
    try {
      await open(page, file, viewport);
      await body();
      assert.deepEqual(page.problems, []);
      console.log(`ok: ${name}`);
    } catch (error) {
      console.log(`FAILED: ${name}`, error, page.problems.splice(0));
      process.exitCode = 1;
    }
  }
  await browser.close();
}

main(process.argv.slice(2));
