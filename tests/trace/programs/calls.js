// Obeys "call COUNT", "await COUNT" and "optimize" with an "ok". Needs --allow-natives-syntax.
function work(n) {
  return n * 31;
}

function repeat(count) {
  for (let i = 0; i < count; i++) work(i);
}

async function pause(count) {
  while (count--) await 0;
}

pause(0);
%NeverOptimizeFunction(repeat);
%PrepareFunctionForOptimization(work);
work(1);
console.log("ok");
require("readline")
  .createInterface({ input: process.stdin })
  .on("line", async (line) => {
    const [command, count] = line.split(" ");
    if (command === "optimize") {
      %OptimizeFunctionOnNextCall(work);
      work(1);
    } else if (command === "await") {
      await pause(Number(count));
    } else {
      repeat(Number(count));
    }
    console.log("ok");
  });
