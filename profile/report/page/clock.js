// Times of day, for a recording of windows. Other times are in milliseconds from the start.

const [MINUTE, HOUR, DAY] = [60e3, 3600e3, 86400e3];
const CLOCK_STEPS = [
  ...[1, 2, 5, 10, 15, 30].flatMap((count) => [count * 1000, count * MINUTE]),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
].sort((a, b) => a - b);

class Clock {
  // `rows` has, for each time at which the clocks change, what to add from there on.
  constructor(rows, length) {
    this.parts = rows.map(([from, lead], i) => ({ from, to: rows[i + 1]?.[0] ?? length + 1, lead }));
    this.needsDate = length >= DAY;
  }

  // As 2027-01-31T14:05:30.000Z, though it is local.
  stamp(time) {
    return new Date(time + (this.parts.findLast(({ from }) => from <= time) ?? this.parts[0]).lead).toISOString();
  }

  text(time) {
    return this.stamp(time).slice(this.needsDate ? 5 : 11, 19).replace("T", " ");
  }

  // The times, in order, at which the clock shows `rest` past a multiple of `step`.
  timesAt(step, rest, first, last) {
    const times = [];
    for (const { from, to, lead } of this.parts) {
      const start = Math.max(from, first);
      for (let time = start + ((((rest - lead - start) % step) + step) % step); time < Math.min(to, last); time += step) times.push(time);
    }
    return times;
  }

  // The first time from `first` on that reads as the text, or undefined.
  parse(text, first) {
    const match = text.match(/^\s*(?:(?:\d{4}-)?(\d\d-\d\d)[T ])?([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?\s*$/);
    if (!match) return undefined;
    const [, date, hours, minutes, seconds = 0] = match;
    const times = this.timesAt(DAY, hours * HOUR + minutes * MINUTE + seconds * 1000, first, Infinity);
    return times.find((time) => !date || this.stamp(time).slice(5, 10) === date);
  }

  // Pairs of a time and its text, `least` or more apart. Midnight has the date.
  marks([from, to], least) {
    const step = CLOCK_STEPS.find((size) => size >= least) ?? Math.ceil(least / DAY) * DAY;
    return this.timesAt(step, 0, from, to).map((time) => {
      const stamp = this.stamp(time);
      return [time, stamp.includes("T00:00:00") ? stamp.slice(5, 10) : stamp.slice(11, step < MINUTE ? 19 : 16)];
    });
  }
}
