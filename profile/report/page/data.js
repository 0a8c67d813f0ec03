// Reads what page_data.c writes.

class Reader {
  constructor(buffer) {
    this.bytes = new Uint8Array(buffer);
    this.view = new DataView(buffer);
    this.at = 0;
    this.newest = 0;
  }

  number() {
    let byte = this.bytes[this.at++];
    let number = byte & 0x7f;
    for (let scale = 0x80; byte & 0x80; scale *= 0x80) {
      byte = this.bytes[this.at++];
      number += (byte & 0x7f) * scale;
    }
    return number;
  }

  id() {
    const number = this.number();
    return number & 1 ? (this.newest += (number + 1) / 2) : number / 2;
  }

  block() {
    const size = this.number();
    return this.bytes.slice(this.at, (this.at += size));
  }

  text() {
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(this.block());
  }

  json() {
    return JSON.parse(this.text());
  }

  // `read` gets the index and the value before it.
  column(Type, count, read, first = 0) {
    const values = new Type(count);
    this.newest = 0;
    for (let i = first; i < count; i++) values[i] = read(i, i ? values[i - 1] : 0);
    return values;
  }

  // A time of -1 is outside the recording.
  compilations() {
    const rows = [];
    this.newest = 0;
    for (let style; (style = this.number()); ) {
      rows.push([this.id(), style, this.number(), this.number() > 0, this.number() - 1, this.number() - 1]);
    }
    return rows;
  }

  // The frames of location `i`, outermost first, are those from `first[i]` up to `first[i + 1]`.
  locations() {
    const [functions, styles] = [[], []];
    const first = this.column(Int32Array, this.number() + 1, () => {
      for (let frames = this.number(); frames > 0; frames--) {
        functions.push(this.id());
        styles.push(this.number());
      }
      return functions.length;
    }, 1);
    return { first, functions, styles };
  }

  stacks(locationCount) {
    const count = this.number();
    const flags = this.bytes.subarray(this.at - 1, (this.at += count - 1));
    const [caller, top, lastCallee] = [count, count, locationCount].map((size) => new Int32Array(size));
    for (let stack = 1; stack < count; stack++) caller[stack] = flags[stack] & 1 ? this.number() : stack - 1;
    this.newest = 0;
    for (let stack = 1; stack < count; stack++) {
      const site = top[caller[stack]];
      top[stack] = flags[stack] & 2 ? (lastCallee[site] = this.id()) : lastCallee[site];
    }
    return { caller, top };
  }

  // Times are in milliseconds from the start.
  samples({ duration }) {
    const count = this.number();
    return {
      count,
      track: this.column(Int32Array, count, () => this.number()),
      tracks: this.json(),
      stack: this.column(Int32Array, count, () => this.id()),
      time: this.column(duration < 4e15 ? Uint32Array : Float64Array, count, (_, last) => {
        const step = this.number();
        return step & 1 ? last - (step + 1) / 2 : last + step / 2;
      }),
      weight: this.column(Float64Array, count, (_, last) => {
        const code = this.number();
        return code === 0 ? last : code > 1 ? code - 2 : this.view.getFloat64((this.at += 8) - 8, true);
      }),
    };
  }

  recording() {
    const [info, names, compilations, locations] =
      [this.json(), this.text().split("\n").slice(0, -1), this.compilations(), this.locations()];
    return { info, names, compilations, locations, stacks: this.stacks(locations.first.length), samples: this.samples(info) };
  }
}

async function readData(base64) {
  const text = atob(base64);
  const deflated = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) deflated[i] = text.charCodeAt(i);
  const inflated = new Response(deflated).body.pipeThrough(new DecompressionStream("deflate"));
  const reader = new Reader(await new Response(inflated).arrayBuffer());
  const { styles, roles, hasBase } = reader.json();
  const recordings = hasBase ? [reader.recording(), reader.recording()] : [reader.recording()];
  return { styles, roles, recordings, listings: reader.block() };
}

