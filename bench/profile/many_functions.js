// Usage: node --always-sparkplug many_functions.js FUNCTIONS ROUNDS
// Compiles that many functions, and calls each in every round.
const [count, rounds] = process.argv.slice(2).map(Number);
const sources = Array.from({ length: count }, (_, n) => `function work_${n}(turns) {
  let sum = ${n};
  for (let i = 0; i < turns; i++) sum = (sum * 31 + i) & 0xffffff;
  return sum;
}`);
const functions = new Function(`return [${sources}]`)();
for (let round = 0; round < rounds; round++) for (const work of functions) work(1000);
