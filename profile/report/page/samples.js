// Sums over the samples that the user has chosen.

// A weight for each sample, kept as running sums. The samples of a box and its callees lie together,
// so its total is one subtraction, and choosing other samples takes one pass over them.
class Weights {
  constructor(profile) {
    this.profile = profile;
    this.before = new Float64Array(profile.sampleCount + 1);
  }

  total(box) {
    const { firstSample, end } = this.profile;
    return this.before[firstSample[end[box]]] - this.before[firstSample[box]];
  }

  // The base's boxes do not count.
  selfOf(boxes) {
    const { before, profile: { firstSample, end } } = this;
    return sum(boxes.map((box) => (box < end[0] ? before[firstSample[box + 1]] - before[firstSample[box]] : 0)));
  }

  // The samples of `boxes` alone, with those of their callees or without.
  within(boxes, hasCallees) {
    const { firstSample, end, sampleCount } = this.profile;
    const isKept = new Uint8Array(sampleCount);
    for (const box of boxes) {
      for (let i = firstSample[box], last = firstSample[hasCallees ? end[box] : box + 1]; i < last; i++) isKept[i] = 1;
    }
    const part = new Weights(this.profile);
    const [all, { before }] = [this.before, part];
    for (let i = 0, sum = 0; i < sampleCount; i++) before[i + 1] = sum += isKept[i] * (all[i + 1] - all[i]);
    return part;
  }

  get summaries() {
    const { now, base } = this.profile;
    return (this.summed ??= { now: this.summary(now), base: base && this.summary(base) });
  }

  // By group, the weight of the stacks that hold one of `boxes` with a location of that group. A group
  // that recurses counts once. In `groupOf`, -1 is no group.
  totalsBy(boxes, groupOf, count) {
    const { location, end } = this.profile;
    const totals = new Float64Array(count);
    const countedUntil = new Int32Array(count);
    for (const box of boxes) {
      const group = groupOf[location[box]];
      if (group < 0 || box < countedUntil[group]) continue;
      totals[group] += this.total(box);
      countedUntil[group] = end[box];
    }
    return totals;
  }

  // The boxes of the profile, as against the base, whose locations have a group.
  boxesAt(groupOf) {
    const { location, end } = this.profile;
    const boxes = [];
    for (let box = 1; box < end[0]; box++) if (groupOf[location[box]] >= 0) boxes.push(box);
    return boxes;
  }

  // A side's self weight, by the value that its boxes have in `column`, and the deepest row with any.
  selvesBy({ box, offset, count }, column, size) {
    const { before, profile: { depth } } = this;
    const selves = new Float64Array(size);
    let reach = 0;
    for (let i = 0; i < count; i++) {
      const weight = before[offset + i + 1] - before[offset + i];
      if (weight === 0) continue;
      selves[column[box[i]]] += weight;
      if (depth[box[i]] > reach) reach = depth[box[i]];
    }
    return { selves, reach };
  }

  totalsByVariant({ root }) {
    const { before, profile: { variant, frameOf, isOutermost, end, firstSample } } = this;
    const totals = new Float64Array(frameOf.length);
    for (let box = root, last = end[root]; box < last; ) {
      const weight = before[firstSample[end[box]]] - before[firstSample[box]];
      totals[variant[box]] += weight * isOutermost[box];
      box = weight === 0 ? end[box] : box + 1;
    }
    return totals;
  }

  // A side's self and total weight by frame, self weight by style, and total weight by variant.
  summary(side) {
    const { variant, frameOf, styleOf, names, styles } = this.profile;
    const { selves, reach } = this.selvesBy(side, variant, frameOf.length);
    const byVariant = this.totalsByVariant(side);
    const [self, total, byStyle] = [names, names, styles].map(({ length }) => new Float64Array(length));
    for (let i = 0; i < frameOf.length; i++) {
      self[frameOf[i]] += selves[i];
      total[frameOf[i]] += byVariant[i];
      byStyle[styleOf[i]] += selves[i];
    }
    return { self, total, byStyle, byVariant, reach, whole: this.total(side.root) };
  }

  // The boxes of a side that have weight and whose variants pass, callers first.
  boxesOf(side, passes, outermostOnly) {
    const { variant, end } = this.profile;
    const boxes = [];
    for (let box = side.root + 1, last = end[side.root]; box < last; box++) {
      if (!passes[variant[box]]) continue;
      const isEmpty = this.total(box) === 0;
      if (!isEmpty) boxes.push(box);
      if (isEmpty || outermostOnly) box = end[box] - 1;
    }
    return boxes;
  }

  // The stacks that hold a variant that passes.
  holding(passes) {
    return this.within(this.profile.sides.flatMap((side) => this.boxesOf(side, passes, true)), true);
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
        weights.set(frame, (weights.get(frame) ?? 0) + this.total(box));
        countedUntil.set(frame, end[box]);
      }
      return weights;
    };
    const callees = [];
    for (const box of boxes) {
      for (let callee = box + 1; callee < end[box]; callee = end[callee]) if (this.total(callee)) callees.push(callee);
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
  // Sets, on each side: `chosen`, `whole`, and `samples`, which is how many of equal weight would tell as
  // much. Sets on each track its `weight` in the range.
  constructor(profile, from, to, isChosen) {
    super(profile);
    Object.assign(this, { from, to });
    for (const side of profile.sides) {
      const { tracks, info } = side;
      side.chosen = Uint8Array.from(tracks, (track) => isChosen(track, side));
      const byTrack = new Float64Array(tracks.length);
      const squares = info.hasTimes ? this.addSamples(side, from, to, byTrack) : this.addSamples(side, 0, Infinity, byTrack);
      tracks.forEach((track, i) => (track.weight = byTrack[i]));
      side.whole = this.total(side.root);
      side.samples = info.unit === "samples" && !info.isThinned ? side.whole * ratio(info.effective, info.weight) : ratio(side.whole ** 2, squares);
    }
  }

  // Returns the sum of the squares of the chosen weights.
  addSamples({ time, track, weight, tracks, chosen, offset, count }, from, to, byTrack) {
    const { before } = this;
    const waits = Uint8Array.from(tracks, (each) => each.waiting);
    let squares = 0;
    for (let i = 0, sum = before[offset]; i < count; i++) {
      let part = ((time[i] >= from) & (time[i] < to)) * weight[i];
      if (waits[track[i]]) part = waitWithin(time[i], weight[i], from, to);
      byTrack[track[i]] += part;
      part *= chosen[track[i]];
      squares += part * part;
      before[offset + i + 1] = sum += part;
    }
    return squares;
  }

  // How many samples `boxes` and their callees have, and the weight of the waiting ones. The base has none.
  tally(boxes) {
    const { before, profile: { firstSample, end, now: { track, tracks, count, info } } } = this;
    let [samples, waiting] = [0, 0];
    for (const box of boxes) {
      for (let i = firstSample[box], last = Math.min(firstSample[end[box]], count); i < last; i++) {
        if (before[i + 1] > before[i]) samples++;
        if (info.wall && tracks[track[i]].waiting) waiting += before[i + 1] - before[i];
      }
    }
    return { samples, waiting };
  }
}

// The formula of profile/model/noise.c.
const SIGMAS = 4;
const LEAST_SAMPLES = 10;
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
  const fewer = Math.min(base.samples, now.samples);
  const burst = Math.min(BURST_SHARE, BURST_SAMPLES / fewer);
  const exceedsNoise = fewer >= LEAST_SAMPLES && Math.abs(size) > burst && size ** 2 > SIGMAS ** 2 * variance;
  return { before, after, size, exceedsNoise };
}

