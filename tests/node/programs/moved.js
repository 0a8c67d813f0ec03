// Usage: node --expose-gc --stress-compaction moved.js
// Each collection moves the functions. Its own record of which one runs is its thread's name.
const functions = Array.from({ length: 60 }, (_, n) =>
  new Function(`return function churn_${n}(turns) {
    let sum = ${n};
    for (let i = 0; i < turns; i++) sum = (sum * 31 + i) | 0;
    return sum;
  }`)(),
);
for (let round = 0; round < 4; round++) {
  functions.forEach((churn, n) => {
    process.title = `turn_${n}`;
    churn(60000);
    process.title = "between";
  });
  gc();
}
