// Each turn waits longest for the division, which is inlined, and is followed by the caller's sum.
function quotient(divisor) {
  return 1e9 / divisor;
}
function turns(value) {
  for (let i = 0; i < 10000; i++)
    value = quotient(value) + 3;
  return value;
}
for (let value = 7.5, start = process.cpuUsage(); process.cpuUsage(start).user < 300000; )
  for (let i = 0; i < 10; i++) value = turns(value);
