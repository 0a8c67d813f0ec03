// The profile that html.c embeds. Box 0 is "all"; every box comes before its callees, so the boxes
// from `i` up to `end[i]` are all that `i` called.

class Profile {
  constructor(data) {
    this.info = data.info;
    this.baseInfo = data.baseInfo;
    this.kinds = data.kinds;
    this.threadKind = data.kinds.findIndex((kind) => kind.name === "thread");
    this.names = data.names.concat("all");
    this.kindOf = data.kindOf.concat(this.threadKind);
    this.count = data.frame.length + 1;

    const column = (Type, values = []) => {
      const array = new Type(this.count);
      array.set(values, 1);
      return array;
    };
    this.frame = column(Int32Array, data.frame);
    this.frame[0] = data.names.length;
    this.depth = column(Int32Array, data.depth).map((depth, box) => (box ? depth + 1 : 0));
    this.self = column(Float64Array, data.self);
    this.base = column(Float64Array, data.base);
    this.samples = column(Float64Array, data.samples);
    this.link();
    this.whole = { now: sum(this.self), base: sum(this.base) };
  }

  link() {
    this.parent = new Int32Array(this.count).fill(-1);
    this.end = new Int32Array(this.count).fill(this.count);
    const open = [0];
    for (let box = 1; box < this.count; box++) {
      while (open.length > this.depth[box]) this.end[open.pop()] = box;
      this.parent[box] = open.at(-1);
      open.push(box);
    }
  }

  // The frames from the outermost to this box's.
  pathTo(box) {
    const path = [];
    for (; box > 0; box = this.parent[box]) path.push(this.frame[box]);
    return path.reverse();
  }

  // A box's share of its profile minus its share of the base.
  change(now, base) {
    return ratio(now, this.whole.now) - ratio(base, this.whole.base);
  }

  // For each box, whether its stack holds one of these frames.
  stacksThrough(isMatch) {
    const through = new Uint8Array(this.count);
    for (let box = 1; box < this.count; box++) {
      through[box] = isMatch[this.frame[box]] | through[this.parent[box]];
    }
    return through;
  }

  // Self and total weight of each function over the stacks that end at `leaves`. A function that
  // recurses counts once in a stack.
  functionWeights(leaves, weights) {
    const self = new Float64Array(this.names.length);
    const total = new Float64Array(this.names.length);
    const below = new Float64Array(this.count);
    for (const leaf of leaves) {
      below[leaf] = weights[leaf];
      self[this.frame[leaf]] += weights[leaf];
    }
    for (let box = this.count - 1; box > 0; box--) below[this.parent[box]] += below[box];
    const countedUntil = new Int32Array(this.names.length);
    for (let box = 1; box < this.count; box++) {
      const frame = this.frame[box];
      if (box < countedUntil[frame]) continue;
      total[frame] += below[box];
      countedUntil[frame] = this.end[box];
    }
    return { self, total };
  }
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

function ratio(part, whole) {
  return whole > 0 ? part / whole : 0;
}

