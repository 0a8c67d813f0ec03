// The tree that the graph draws: callers first, or inverted. Nodes are made when they first come
// into sight, since a whole inverted tree can be a hundred times the size of the profile.
//
// A node owns a range of `leaves`, the boxes where its stacks end. Making its children sorts that
// range in place, so every node's range stays valid.

class View {
  // `side` is "now" or "base": whose weights are the widths.
  constructor(profile, side, inverted) {
    Object.assign(this, { profile, side, inverted });
    const boxes = Int32Array.from(profile.frame.keys());
    this.leaves = inverted ? boxes.filter((box) => profile.self[box] || profile.base[box]) : boxes;
    // Inverted: for each leaf, the box that its next node stands for.
    this.next = inverted ? boxes : null;
    if (!inverted) this.addUpBoxes();
    this.root = this.makeNode(null, profile.frame[0], 0, this.leaves.length);
  }

  addUpBoxes() {
    const { profile } = this;
    const [now, base, samples, reach] = [profile.self, profile.base, profile.samples, profile.depth]
      .map((values) => values.slice());
    for (let box = profile.count - 1; box > 0; box--) {
      const parent = profile.parent[box];
      now[parent] += now[box];
      base[parent] += base[box];
      samples[parent] += samples[box];
      reach[parent] = Math.max(reach[parent], reach[box]);
    }
    this.totals = { now, base, samples, reach };
  }

  // `reach` is the depth of the deepest node at or beyond this one.
  makeNode(parent, frame, from, to) {
    const { profile, totals } = this;
    const depth = parent ? parent.depth + 1 : 0;
    const node = {
      parent, frame, depth, from, to,
      now: 0, base: 0, samples: 0, reach: 0, start: 0, width: 0, children: null,
    };
    if (this.inverted) {
      for (let i = from; i < to; i++) {
        const leaf = this.leaves[i];
        node.now += profile.self[leaf];
        node.base += profile.base[leaf];
        node.samples += profile.samples[leaf];
        node.reach = Math.max(node.reach, profile.depth[leaf]);
      }
    } else {
      node.now = totals.now[from];
      node.base = totals.base[from];
      node.samples = totals.samples[from];
      node.reach = totals.reach[from];
    }
    node.width = node[this.side];
    return node;
  }

  leavesOf(node) {
    return this.leaves.subarray(node.from, node.to);
  }

  childrenOf(node) {
    if (node.children) return node.children;
    node.children = this.inverted ? this.callersOf(node) : this.calleesOf(node);
    let start = node.start;
    for (const child of node.children) {
      child.start = start;
      start += child.width;
    }
    return node.children;
  }

  calleesOf(node) {
    const { frame, end } = this.profile;
    const callees = [];
    for (let box = node.from + 1; box < node.to; box = end[box]) {
      callees.push(this.makeNode(node, frame[box], box, end[box]));
    }
    return callees;
  }

  // Widest first: the inverted view is read as a ranking.
  callersOf(node) {
    const { frame, parent } = this.profile;
    const groups = new Map();
    const ended = [];
    for (const leaf of this.leavesOf(node)) {
      const box = this.next[leaf];
      if (box === 0) {
        ended.push(leaf);
        continue;
      }
      this.next[leaf] = parent[box];
      if (groups.has(frame[box])) groups.get(frame[box]).push(leaf);
      else groups.set(frame[box], [leaf]);
    }
    const callers = [];
    let from = node.from;
    for (const [caller, leaves] of groups) {
      this.leaves.set(leaves, from);
      callers.push(this.makeNode(node, caller, from, from + leaves.length));
      from += leaves.length;
    }
    this.leaves.set(ended, from);
    return callers.sort((a, b) => b.width - a.width || a.frame - b.frame);
  }

  // A place is "LEAF.DEPTH": the node at that depth on the way to that leaf. It is short enough for
  // the page's address at any depth, and holds whichever side gives the widths.
  placeOf(node) {
    return node.parent ? `${this.leaves[node.from]}.${node.depth}` : "";
  }

  nodeAt(place) {
    const [leaf, depth] = place.split(".").map(Number);
    const path = Number.isInteger(leaf) && leaf < this.profile.count ? this.profile.pathTo(leaf) : [];
    if (this.inverted) path.reverse();
    let node = this.root;
    for (const frame of path.slice(0, depth)) {
      const child = this.childrenOf(node).find((candidate) => candidate.frame === frame);
      if (!child?.width) break;
      node = child;
    }
    return node;
  }

  // The places of the outermost matches, widest first.
  placesOf(isMatch) {
    if (this.inverted) {
      const matches = this.childrenOf(this.root).filter((node) => isMatch[node.frame] && node.width);
      return matches.map((node) => this.placeOf(node));
    }
    const { frame, depth, end, count } = this.profile;
    const widths = this.totals[this.side];
    const boxes = [];
    for (let box = 1; box < count; box = isMatch[frame[box]] ? end[box] : box + 1) {
      if (isMatch[frame[box]] && widths[box]) boxes.push(box);
    }
    return boxes.sort((a, b) => widths[b] - widths[a]).map((box) => `${box}.${depth[box]}`);
  }
}

