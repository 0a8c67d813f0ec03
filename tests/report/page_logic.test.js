// Usage: page_logic.test.js FILE, which noise-cases printed. Runs, without a browser, the parts of the
// page that must agree with another implementation.
const assert = require("node:assert/strict");
const fs = require("node:fs");

const source = ["text", "samples", "search"].map((name) => fs.readFileSync(`${__dirname}/../../profile/report/page/${name}.js`));
const { changeOf, withoutBacktracking } = new Function(`${source.join("")}; return { changeOf, withoutBacktracking };`)();

const verdicts = new Set();
for (const row of fs.readFileSync(process.argv[2], "utf8").trim().split("\n")) {
  const [before, after, baseSamples, samples, verdict] = row.split(" ").map(Number);
  const sides = { now: { whole: 1, samples }, base: { whole: 1, samples: baseSamples } };
  assert.equal(changeOf(sides, after, before).exceedsNoise, verdict === 1, `noise.c says otherwise: ${row}`);
  verdicts.add(verdict);
}
assert.equal(verdicts.size, 2);

const names = ["", "a", "ab", "aab", "abab", "a.b", "A.Map", "b(a)", "a{b", "aaaa", "a b", "a]|/"];
const groups = ["a", "a|b", "a*", "ab?|", "\\w+\\.?", "(?:a+?b)*\\b", "[^\\]b(]", "a{2}|\\x62", "\\(a\\)|a{|/", "^a|.$", "a(?=b)", "(a)\\2"];
for (const group of groups) {
  for (const count of ["+", "*?", "{2}", "{0,1}", "{2,}"]) {
    for (const [start, end, flags] of [["", "", ""], ["^", "$", ""], ["", "map$", "i"], ["^b|^", "b", ""]]) {
      const pattern = new RegExp(`${start}(${group})${count}${end}`, flags);
      for (const name of names) assert.equal(withoutBacktracking(pattern).test(name), pattern.test(name), `${pattern} on ${name}`);
    }
  }
}
const nested = withoutBacktracking(/^(\w+\.?)+Map$/);
assert.deepEqual(["Map", "Map.get"].map((end) => nested.test("java.util.".repeat(20) + end)), [true, false]);
