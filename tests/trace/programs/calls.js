// Obeys "call COUNT" and "optimize", and answers each line with "ok". Needs --allow-natives-syntax.
function work(n) {
  return n * 31;
}

function repeat(count) {
  for (let i = 0; i < count; i++) work(i);
}

%NeverOptimizeFunction(repeat);
%PrepareFunctionForOptimization(work);
work(1);
console.log("ok");
require("readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => {
    const [command, count] = line.split(" ");
    if (command === "optimize") {
      %OptimizeFunctionOnNextCall(work);
      work(1);
    } else {
      repeat(Number(count));
    }
    console.log("ok");
  });
