// Calls `work` for that many milliseconds of processor time.
module.exports = function spin(milliseconds, work) {
  const start = process.cpuUsage();
  do for (let i = 0; i < 10; i++) work();
  while (process.cpuUsage(start).user < milliseconds * 1000);
};
