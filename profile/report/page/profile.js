// The tables that never change.
//
//   frame    a name in the graph. Frames are numbered in the order of their names.
//   style    what a colour stands for: a kind of code, or a tier.
//   variant  a frame in one style.
//   box      a frame of a stack. Boxes of one name stay apart here, by line and by tier; views merge them.
//   side     "now" or "base": a recording. Each has a box as its root, and all its boxes follow that.
//
// Every box comes before its callees, so the boxes from `i` up to `end[i]` are all that `i` called.
// Samples are in the order of their boxes: those of `i` begin at `firstSample[i]`, counted over both sides.

class Profile {
  constructor({ styles, roles, recordings }) {
    Object.assign(this, { styles, roles });
    this.threadStyle = styles.findIndex((style) => style.name === "thread");
    this.sides = recordings.map(({ info, samples }) => ({ info, ...samples }));
    [this.now, this.base] = this.sides;
    this.findPools();
    const framesOfFunctions = this.numberFrames(recordings);
    const variants = this.numberVariants(recordings, framesOfFunctions);

    const sizes = recordings.map(subtreeSizes);
    this.count = sum(sizes.map((size) => size[0]));
    for (const column of ["variant", "location", "parent", "end", "depth"]) this[column] = new Int32Array(this.count);
    recordings.forEach((recording, i) => this.addBoxes(this.sides[i], recording, sizes[i], variants[i], i ? this.end[0] : 0));
    this.sortSamples();
    this.markOutermost();
    this.locationCount = recordings[0].locations.first.length - 1;

    this.compilations = recordings[0].compilations.map(([id, style, pid, isOsr, since, until]) =>
      ({ frame: framesOfFunctions[0][id], style, pid, isOsr, since, until }));
    const { time, info } = this.now;
    this.duration = Math.max(largest(time) + 1, Math.ceil(info.duration / 1e6));
    this.clock = info.clock.length ? new Clock(info.clock, this.duration) : null;
  }

  // A box's style, counted on from the last style if it is the base's.
  slotOf(box) {
    return this.styleOf[this.variant[box]] + (box < this.end[0] ? 0 : this.styles.length);
  }

  // A pool needs two names.
  findPools() {
    const tracks = this.sides.flatMap((side) => side.tracks);
    this.poolOf = new Map();
    for (const [pool, members] of grouped(tracks, (track) => track.pool)) {
      const isPool = members.some((track) => track.thread !== members[0].thread);
      for (const track of members) this.poolOf.set(track.thread, (track.pool = isPool ? pool : track.thread));
    }
  }

  // A thread and a function of one name stay apart. Returns each side's frames by function.
  numberFrames(recordings) {
    const threadKey = (name) => `${name}\0`;
    const keys = recordings.map(({ names, locations: { functions, styles } }) => {
      const own = [...names];
      styles.forEach((style, i) => style === this.threadStyle && (own[functions[i]] = threadKey(names[functions[i]])));
      return own;
    });
    const sorted = [...new Set([...keys.flat(), ...[...this.poolOf.values()].map(threadKey)])].sort();
    const frames = new Map(sorted.map((key, frame) => [key, frame]));
    this.all = sorted.length;
    this.isThread = Uint8Array.from([...sorted, "\0"], (key) => key.endsWith("\0"));
    this.names = [...sorted.map((key, frame) => (this.isThread[frame] ? key.slice(0, -1) : key)), "all"];
    this.poolFrames = new Map([...this.poolOf].map((pair) => pair.map((name) => frames.get(threadKey(name)))));
    return keys.map((own) => own.map((key) => frames.get(key)));
  }

  // Variant 0 is the root's. Returns each side's variants, by the frames of its locations.
  numberVariants(recordings, framesOfFunctions) {
    const known = new Int32Array(this.names.length * this.styles.length);
    const [frameOf, styleOf] = [[this.all], [this.threadStyle]];
    const variants = recordings.map(({ locations: { functions, styles } }, side) => functions.map((id, i) => {
      const frame = framesOfFunctions[side][id];
      return (known[frame * this.styles.length + styles[i]] ||= (styleOf.push(styles[i]), frameOf.push(frame) - 1));
    }));
    this.frameOf = Int32Array.from(frameOf);
    this.styleOf = Uint8Array.from(styleOf);
    this.pooledFrameOf = this.frameOf.map((frame) => this.poolFrames.get(frame) ?? frame);
    this.variantIn = (frame, style) => known[frame * this.styles.length + style];
    return variants;
  }

  // A counting sort. Each side gets its `offset` among the samples of both.
  sortSamples() {
    const first = (this.firstSample = new Int32Array(this.count + 2));
    for (const { box, count } of this.sides) for (let i = 0; i < count; i++) first[box[i] + 2]++;
    for (let i = 2; i < first.length; i++) first[i] += first[i - 1];
    for (const side of this.sides) {
      const { box, count } = side;
      const offset = (side.offset = first[side.root + 1]);
      const order = new Int32Array(count);
      for (let i = 0; i < count; i++) order[first[box[i] + 1]++ - offset] = i;
      for (const column of ["box", "time", "track", "weight"]) side[column] = reordered(side[column], order);
    }
    this.sampleCount = first[this.count];
  }

  // A function that recurses counts once in a stack, and a root not at all.
  markOutermost() {
    const { variant, frameOf, end, depth, count } = this;
    const isOutermost = (this.isOutermost = new Uint8Array(count));
    const openUntil = new Int32Array(this.names.length);
    for (let box = 0; box < count; box++) {
      if (depth[box] === 0 || box < openUntil[frameOf[variant[box]]]) continue;
      isOutermost[box] = 1;
      openUntil[frameOf[variant[box]]] = end[box];
    }
  }

  // Each stack becomes a box for each frame of its location, and each sample gets its box.
  addBoxes(side, { stacks: { caller, top }, locations: { first } }, size, variants, root) {
    const { variant, location, parent, end, depth } = this;
    const boxOf = new Int32Array(caller.length);
    const nextFree = new Int32Array(caller.length);
    [side.root, boxOf[0], nextFree[0], parent[root], end[root]] = [root, root, root + 1, -1, root + size[0]];
    for (let stack = 1; stack < caller.length; stack++) {
      let outer = boxOf[caller[stack]];
      let box = nextFree[caller[stack]];
      const limit = (nextFree[caller[stack]] += size[stack]);
      for (let i = first[top[stack]]; i < first[top[stack] + 1]; i++, outer = box++) {
        variant[box] = variants[i];
        location[box] = top[stack];
        parent[box] = outer;
        end[box] = limit;
        depth[box] = depth[outer] + 1;
      }
      boxOf[stack] = outer;
      nextFree[stack] = box;
    }
    side.box = side.stack;
    for (let i = 0; i < side.count; i++) side.box[i] = boxOf[side.stack[i]];
    delete side.stack;
  }
}

function reordered(values, order) {
  const result = new values.constructor(order.length);
  for (let i = 0; i < order.length; i++) result[i] = values[order[i]];
  return result;
}

// By stack, the boxes that it and its callees need.
function subtreeSizes({ stacks: { caller, top }, locations: { first } }) {
  const size = new Int32Array(caller.length);
  for (let stack = caller.length - 1; stack > 0; stack--) {
    size[stack] += first[top[stack] + 1] - first[top[stack]];
    size[caller[stack]] += size[stack];
  }
  size[0]++;
  return size;
}

