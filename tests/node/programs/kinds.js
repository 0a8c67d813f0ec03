// Runs a regular expression and WebAssembly, and a function each in a worker and in a child.
const { Worker, isMainThread } = require("worker_threads");
const spin = require("./spin.js");

function run(name) {
  const body = "let sum = 0; for (let i = 0; i < 1e5; i++) sum = (sum * 31 + i) | 0; return sum;";
  spin(100, new Function(`return function ${name}() { ${body} }`)());
}

// (func (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))
const countDown = [0, 0x03, 0x40, 0x20, 0, 0x41, 1, 0x6b, 0x22, 0, 0x0d, 0, 0x0b, 0x0b];
const sized = (...bytes) => [bytes.length, ...bytes];
const text = (string) => sized(...Buffer.from(string));
const wasm = [
  ...[0, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
  ...[1, ...sized(1, 0x60, 1, 0x7f, 0)],
  ...[3, ...sized(1, 0)],
  ...[7, ...sized(1, ...text("countDown"), 0, 0)],
  ...[10, ...sized(1, ...sized(...countDown))],
  ...[0, ...sized(...text("name"), 1, ...sized(1, 0, ...text("countDown")))],
];

if (!isMainThread) {
  run("inWorker");
} else if (process.argv[2]) {
  run("inChild");
} else {
  const haystack = "ab".repeat(500);
  spin(100, () => /(a|b)*c/.test(haystack));
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(Uint8Array.from(wasm)));
  spin(100, () => exports.countDown(1e6));
  // Neither inherits an option of this thread's.
  new Worker(__filename, { execArgv: [], env: {} }).on("exit", () => {
    require("child_process").execFileSync(process.execPath, [__filename, "child"]);
    process.exit(0);
  });
}
