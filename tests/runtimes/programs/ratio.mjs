// heavy does three times the work of light, for a second of processor time.
import { cpuUsage } from "node:process";

function heavy(total) {
  for (let i = 0; i < 900000; i++) total = Math.imul(total, total) ^ i;
  return total;
}

function light(total) {
  for (let i = 0; i < 300000; i++) total = Math.imul(total, total) ^ i;
  return total;
}

// Calls through a list of many functions are not inlined.
const steps = [heavy, light, (x) => x + 1, (x) => x + 2, (x) => x + 3, (x) => x + 4];
for (let total = 3; cpuUsage().user < 1e6; ) for (const step of steps) total = step(total);
