// Sums over the samples that the user has chosen. Each is one pass over typed arrays, and the large
// arrays are used again, so that a million samples answer at once.

// Weights by box.
class Weights {
  constructor(profile) {
    this.profile = profile;
    this.self = new Float64Array(profile.count);
    this.total = new Float64Array(profile.count);
  }

  // Sets `total` from `self`, and `summaries` for each side.
  addUp() {
    const { now, base } = this.profile;
    this.summaries = { now: this.summary(now), base: base && this.summary(base) };
  }

  // By group, the weight of a side's stacks that hold that group. A group that recurses counts once.
  // `column` gives each box's index in `groupOf`, where -1 is no group.
  totalsBy(side, column, groupOf, count) {
    const { total, profile: { end } } = this;
    const totals = new Float64Array(count);
    const countedUntil = new Int32Array(count);
    for (let box = side.root + 1, last = end[side.root]; box < last; box = total[box] ? box + 1 : end[box]) {
      const group = groupOf[column[box]];
      if (group < 0 || box < countedUntil[group]) continue;
      totals[group] += total[box];
      countedUntil[group] = end[box];
    }
    return totals;
  }

  selfByLocation() {
    const { location, locationCount, end } = this.profile;
    const weights = new Float64Array(locationCount);
    for (let box = 1; box < end[0]; box++) if (this.self[box]) weights[location[box]] += this.self[box];
    return weights;
  }

  // A side's self and total weight by frame, self weight by style, and total weight by variant.
  summary(side) {
    const { frameOf, styleOf, names, styles } = this.profile;
    const [selfByVariant, byVariant] = [new Float64Array(frameOf.length), new Float64Array(frameOf.length)];
    const reach = this.addByVariant(side.root, selfByVariant, byVariant);
    const [self, total, byStyle] = [names, names, styles].map(({ length }) => new Float64Array(length));
    frameOf.forEach((frame, variant) => {
      self[frame] += selfByVariant[variant];
      total[frame] += byVariant[variant];
      byStyle[styleOf[variant]] += selfByVariant[variant];
    });
    return { self, total, byStyle, byVariant, reach, whole: this.total[side.root] };
  }

  // Sets a side's totals, and returns the greatest depth that has weight. Memory bounds this loop, so
  // it does all in one pass. Going backwards, a box comes right after its callees.
  addByVariant(root, selves, totals) {
    const { self, total, profile: { variant, isOutermost, end, depth, deepest } } = this;
    const sumAt = new Float64Array(deepest + 2);
    let reach = 0;
    for (let box = end[root] - 1; box >= root; box--) {
      const row = depth[box];
      const weight = (total[box] = self[box] + sumAt[row + 1]);
      if (weight === 0) continue;
      sumAt[row + 1] = 0;
      sumAt[row] += weight;
      selves[variant[box]] += self[box];
      totals[variant[box]] += weight * isOutermost[box];
      if (row > reach) reach = row;
    }
    return reach;
  }

  // The boxes of a side that have weight and whose variants pass, callers first.
  boxesOf(side, passes, outermostOnly) {
    const { total, profile: { variant, end } } = this;
    const boxes = [];
    for (let box = side.root + 1, last = end[side.root]; box < last; ) {
      const found = total[box] && passes[variant[box]];
      if (found) boxes.push(box);
      box = !total[box] || (found && outermostOnly) ? end[box] : box + 1;
    }
    return boxes;
  }

  // By frame, the weight of the stacks in which it calls `boxes`, and of those in which they call it.
  callsOf(boxes) {
    const { variant, frameOf, parent, end } = this.profile;
    const byFrame = (edges, frameAt) => {
      const weights = new Map();
      const countedUntil = new Map();
      for (const box of edges) {
        const frame = frameAt(box);
        if (box < countedUntil.get(frame)) continue;
        weights.set(frame, (weights.get(frame) ?? 0) + this.total[box]);
        countedUntil.set(frame, end[box]);
      }
      return weights;
    };
    const callees = [];
    for (const box of boxes) {
      for (let callee = box + 1; callee < end[box]; callee = end[callee]) if (this.total[callee]) callees.push(callee);
    }
    return {
      callers: byFrame(boxes, (box) => frameOf[variant[parent[box]]]),
      callees: byFrame(Int32Array.from(callees).sort(), (box) => frameOf[variant[box]]),
    };
  }
}

// A wait lasts as long as its weight, in nanoseconds, so a part of it may be in a range.
function waitWithin(time, weight, from, to) {
  return Math.max(Math.min(weight, (to - time) * 1e6) - Math.max(from - time, 0) * 1e6, 0);
}

// The samples in a range of time, and on some tracks.
class Selection extends Weights {
  constructor(profile) {
    super(profile);
    const { info, tracks } = profile.now;
    // Further totals by box, where the weight does not tell them.
    this.counts = info.unit === "samples" ? null : new Float64Array(profile.count);
    this.waiting = tracks.some((track) => track.waiting) ? new Float64Array(profile.count) : null;
  }

  // Sets, on each side: `chosen`, `whole`, and `samples`, which is how many of equal weight would tell as
  // much. Sets on each track its `weight` in the range.
  choose(from, to, isChosen) {
    const { self, counts, waiting } = this;
    Object.assign(this, { from, to });
    for (const weights of [self, counts, waiting]) weights?.fill(0);
    for (const side of this.profile.sides) {
      const { tracks, info } = side;
      side.chosen = Uint8Array.from(tracks, (track) => isChosen(track, side));
      const byTrack = new Float64Array(tracks.length);
      const squares = info.hasTimes ? this.addSamples(side, from, to, byTrack) : this.addSamples(side, 0, Infinity, byTrack);
      tracks.forEach((track, i) => (track.weight = byTrack[i]));
      side.whole = sum(byTrack.filter((_, i) => side.chosen[i]));
      side.samples = info.unit === "samples" ? side.whole * ratio(info.effective, info.weight) : ratio(side.whole ** 2, squares);
    }
    this.addUp();
    const { parent, count } = this.profile;
    for (const weights of [counts, waiting].filter(Boolean)) {
      for (let box = count - 1; box > 0; box--) if (weights[box] && parent[box] >= 0) weights[parent[box]] += weights[box];
    }
  }

  // Returns the sum of the squares of the chosen weights.
  addSamples({ box, time, track, weight, tracks, chosen, count }, from, to, byTrack) {
    const { self, counts, waiting } = this;
    const waits = Uint8Array.from(tracks, (each) => each.waiting);
    let squares = 0;
    for (let i = 0; i < count; i++) {
      let part = time[i] >= from && time[i] < to ? weight[i] : 0;
      if (waits[track[i]]) part = waitWithin(time[i], weight[i], from, to);
      byTrack[track[i]] += part;
      if (part === 0 || !chosen[track[i]]) continue;
      squares += part * part;
      self[box[i]] += part;
      if (counts) counts[box[i]]++;
      if (waiting && waits[track[i]]) waiting[box[i]] += part;
    }
    return squares;
  }
}

// The part of a selection that the graph is zoomed to.
class Zoomed extends Weights {
  choose({ selection, inverted }, node) {
    const { self, profile: { end } } = this;
    self.fill(0);
    for (const leaf of node.leaves) {
      for (let box = leaf, last = inverted ? leaf + 1 : end[leaf]; box < last; box++) self[box] = selection.self[box];
    }
    this.addUp();
  }
}

// The formula of profile/model/noise.c.
const SIGMAS = 4;
const RUN_TO_RUN = 0.05;
const BURST_SAMPLES = 200;
const BURST_SHARE = 0.01;

// How a weight's share of the selection differs from the base's.
function changeOf({ now, base }, weight, baseWeight) {
  const [before, after] = [ratio(baseWeight, base.whole), ratio(weight, now.whole)];
  const pooled = (before * base.samples + after * now.samples) / (base.samples + now.samples);
  const spread = pooled * (1 - pooled);
  const apart = (before * (1 - before)) / base.samples + (after * (1 - after)) / now.samples;
  const sampling = Math.max(spread * (1 / base.samples + 1 / now.samples), apart);
  const variance = sampling + (RUN_TO_RUN * spread) ** 2;
  const size = after - before;
  const burst = Math.min(BURST_SHARE, BURST_SAMPLES / Math.min(base.samples, now.samples));
  const exceedsNoise = Math.abs(size) > burst && size ** 2 > SIGMAS ** 2 * variance;
  return { before, after, size, exceedsNoise };
}

