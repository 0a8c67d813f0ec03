// Usage: node --expose-gc --always-sparkplug churn.js FUNCTIONS TURNS [forever]
// Makes churn_0, churn_1 and so on, runs each and drops it, so that V8 reuses their addresses.
// Its own record of which one runs is its thread's name, turn_N.
const [functions, turns] = process.argv.slice(2).map(Number);
for (let n = 0; n < functions; n++) {
  const churn = new Function(`return function churn_${n}(turns) {
    let sum = ${n};
    for (let i = 0; i < turns; i++) sum = (sum * 31 + i) | 0;
    return sum;
  }`)();
  process.title = `turn_${n}`;
  churn(turns);
  process.title = "between";
  if (n % Math.ceil(functions / 15) === 0) gc();
}
require("fs").writeSync(1, `${process.pid}\n`);
if (process.argv[4] === "forever") setInterval(() => {}, 1000);
