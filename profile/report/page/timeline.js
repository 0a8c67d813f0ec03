// Charts over time, which is in milliseconds from the start.

const COLUMN_PIXELS = 3;

// A span of time in columns of whole milliseconds, so that steady sampling gives level bars.
class Columns {
  constructor([from, to], width) {
    const length = Math.ceil((to - from) / Math.max(width / COLUMN_PIXELS, 1));
    Object.assign(this, { from, to, length, count: Math.ceil((to - from) / length) });
  }

  layer(fill) {
    return { fill, values: new Float64Array(this.count) };
  }

  // Adds what lies between `first` and `last` of a sample. A wait is spread over its columns.
  add({ values }, time, weight, isWait = false, first = this.from, last = this.to) {
    const { from, length, count } = this;
    let column = Math.floor((Math.max(time, first) - from) / length);
    if (!isWait) {
      if (time >= first && time < last && column >= 0 && column < count) values[column] += weight;
      return;
    }
    for (column = Math.max(column, 0); column < count; column++) {
      const start = from + column * length;
      const part = waitWithin(time, weight, Math.max(start, first), Math.min(start + length, last));
      if (!part) break;
      values[column] += part;
    }
  }

  // Stacked bars over time. `layers` has a { fill, values } for each colour, from the bottom up.
  // One that `isBackdrop` gets only the room that the others leave.
  draw(canvas, layers, least = 0) {
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) => Math.round(size * devicePixelRatio));
    const context = Object.assign(canvas, { width, height }).getContext("2d");
    const tops = new Float64Array(this.count);
    const peak = tops.reduce((most, _, i) => Math.max(most, sum(layers.map(({ values, isBackdrop }) => (isBackdrop ? 0 : values[i])))), least);
    const edge = (column) => Math.round((column * this.length * width) / (this.to - this.from));
    for (const { fill, values } of layers) {
      context.fillStyle = fill;
      values.forEach((value, i) => {
        const size = value && Math.max(Math.min(value / peak, 1) * height, devicePixelRatio);
        if (size) context.fillRect(edge(i), height - (tops[i] += size), edge(i + 1) - edge(i), size);
      });
    }
  }
}

function elapsedMarks([from, to], least) {
  const power = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= least);
  const marks = [];
  for (let time = Math.ceil(from / step) * step; time < to; time += step) marks.push([time, seconds(time)]);
  return marks;
}

function axisLabels([from, to], width, clock) {
  const least = Math.max((70 * (to - from)) / Math.max(width, 70), 1);
  return (clock ? clock.marks([from, to], least) : elapsedMarks([from, to], least))
    .filter(([time]) => time < to - least / 2)
    .map(([time, text]) => element("span", { style: `left: ${(100 * (time - from)) / (to - from)}%` }, text));
}
