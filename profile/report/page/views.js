// The tree that the graph draws: callers first, or inverted. A node merges the boxes that have one
// path of names. Nodes are made when they first come into sight, since a whole inverted tree can be a
// hundred times the size of the profile.

class View {
  // `side` is "now" or "base": whose weights are the widths. `title` is the root's name.
  constructor(weights, side, frameOf, title) {
    const { profile } = weights;
    Object.assign(this, { weights, profile, side, frameOf, title });
    this.noWeights = [...new Float64Array(2 * profile.styles.length)];
    this.root = this.makeNode(null, profile.all, profile.sides.map(({ root }) => root));
    [this.root.now, this.root.base = 0] = this.root.boxes.map((box) => weights.total(box));
    this.root.width = this.root[side];
  }

  // `byStyle` has the profile's weights, and then the base's.
  makeNode(parent, frame, boxes) {
    return {
      parent, frame, boxes, depth: parent ? parent.depth + 1 : 0, byStyle: this.noWeights.slice(),
      now: 0, base: 0, start: 0, width: 0, children: null, branch: null, leaves: null, weights: null,
    };
  }

  // `slot` is an index in `byStyle`.
  addWeight(node, slot, weight) {
    node.byStyle[slot] += weight;
    if (slot < this.profile.styles.length) node.now += weight;
    else node.base += weight;
  }

  frameAt(box) {
    return this.frameOf[this.profile.variant[box]];
  }

  nameOf(node) {
    return node.parent ? this.profile.names[node.frame] : this.title;
  }

  childrenOf(node) {
    if (node.children) return node.children;
    let { start } = node;
    for (const child of (node.children = this.makeChildren(node))) {
      child.start = start;
      start += child.width = child[this.side];
    }
    return node.children;
  }

  // `flags` are by variant.
  isMatch(node, flags) {
    return node.boxes.some((box) => flags[this.profile.variant[box]] && this.weights.total(box));
  }

  // The node's width by style. One that has none is split as the other side has it.
  splitOf(node) {
    const { styles: { length }, threadStyle } = this.profile;
    const first = (this.side === "base") === node.width > 0 ? length : 0;
    return node.parent ? splitOf(node.byStyle.slice(first, first + length)) : [{ style: threadStyle, share: 1 }];
  }

  // No node changes by more than its share, which spares most of the tree.
  largestChange() {
    let most = 0;
    for (const nodes = [this.root]; nodes.length; ) {
      const node = nodes.pop();
      const { before, after, size } = changeOf(this.profile, node.now, node.base);
      most = Math.max(most, Math.abs(size));
      if (Math.max(before, after) > Math.max(most, 0.005)) for (const child of this.childrenOf(node)) nodes.push(child);
    }
    return most;
  }

  // A place is "BOX.DEPTH": the node at that depth on the way to that box. It is short enough for the
  // page's address at any depth, and holds for any selection.
  placeOf(node) {
    return node?.parent ? `${(node.leaves ?? node.boxes)[0]}.${node.depth}` : "";
  }

  // Stops short where the selection has no samples.
  nodeAt(place) {
    const { parent } = this.profile;
    const [last, depth] = place.split(".").map(Number);
    const path = [];
    for (let box = last; parent[box] >= 0; box = parent[box]) path.push(this.frameAt(box));
    if (!this.inverted) path.reverse();
    let node = this.root;
    for (const frame of path.slice(0, depth)) {
      const child = this.childrenOf(node).find((candidate) => candidate.frame === frame);
      if (!child?.width) break;
      node = child;
    }
    return node;
  }
}

// What the plain view's nodes are made from. It holds for any selection, so a new range only has to
// weigh it. `spans` has three numbers for each run of samples: its first, its end, and its slot.
class Branch {
  constructor(profile, frameOf, frame) {
    Object.assign(this, { profile, frameOf, frame, boxes: [], spans: [], branches: null });
  }

  static root(profile, pooled) {
    const root = new Branch(profile, pooled ? profile.pooledFrameOf : profile.frameOf, profile.all);
    for (const side of profile.sides) root.add(side.root);
    return root;
  }

  add(box) {
    const { spans, profile, profile: { firstSample, end } } = this;
    const slot = profile.slotOf(box);
    const last = spans.length - 3;
    if (last >= 0 && spans[last + 1] === firstSample[box] && spans[last + 2] === slot) spans[last + 1] = firstSample[end[box]];
    else spans.push(firstSample[box], firstSample[end[box]], slot);
    this.boxes.push(box);
  }

  callees() {
    if (this.branches) return this.branches;
    const { profile, frameOf, profile: { variant, end } } = this;
    const byFrame = new Map();
    for (const box of this.boxes) {
      for (let callee = box + 1; callee < end[box]; callee = end[callee]) {
        const frame = frameOf[variant[callee]];
        (byFrame.get(frame) ?? byFrame.set(frame, new Branch(profile, frameOf, frame)).get(frame)).add(callee);
      }
    }
    return (this.branches = [...byFrame.values()].sort((a, b) => a.frame - b.frame));
  }
}

class PlainView extends View {
  constructor(weights, side, branch) {
    super(weights, side, branch.frameOf, "all");
    this.inverted = false;
    this.root.branch = branch;
  }

  makeChildren(parent) {
    const { before } = this.weights;
    return parent.branch.callees().map((branch) => {
      const { frame, boxes, spans } = branch;
      const node = this.makeNode(parent, frame, boxes);
      node.branch = branch;
      for (let i = 0; i < spans.length; i += 3) this.addWeight(node, spans[i + 2], before[spans[i + 1]] - before[spans[i]]);
      return node;
    }).filter((node) => node.now || node.base);
  }

  // The samples that a node stands for.
  weightsOf(node) {
    return node.parent ? this.weights.within(node.boxes, true) : this.weights;
  }

  // The width that a node has by other weights.
  widthBy({ before }, { branch: { spans } }) {
    const isOfBase = this.side === "base";
    let width = 0;
    for (let i = 0; i < spans.length; i += 3) {
      if (spans[i + 2] >= this.profile.styles.length === isOfBase) width += before[spans[i + 1]] - before[spans[i]];
    }
    return width;
  }

  // The outermost matches at or beyond a node, widest first: up to `most` of them. `holding` has the
  // stacks with a match.
  matchesIn(top, flags, most, holding) {
    const found = [];
    for (const open = [top]; open.length && found.length < most; ) {
      const node = open.pop();
      if (this.isMatch(node, flags)) found.push(node);
      else {
        for (const child of this.childrenOf(node)) if (this.widthBy(holding, child)) open.push(child);
        open.sort((a, b) => a.width - b.width);
      }
    }
    return found;
  }
}

// `boxes[i]` adds `weights[i]` to its node, and `leaves[i]` is a box in which those samples ended.
class InvertedView extends View {
  inverted = true;
  childAt = new Int32Array(this.profile.names.length);

  // Neighbours often have one caller. Merging them makes each row quicker than the last.
  addToChild(parent, children, box, leaf, weight) {
    const frame = this.frameAt(box);
    this.childAt[frame] ||= children.push(Object.assign(this.makeNode(parent, frame, []), { leaves: [], weights: [] }));
    const node = children[this.childAt[frame] - 1];
    const last = node.boxes.length - 1;
    this.addWeight(node, this.profile.slotOf(box), weight);
    if (last >= 0 && node.boxes[last] === box) node.weights[last] += weight;
    else {
      node.boxes.push(box);
      node.leaves.push(leaf);
      node.weights.push(weight);
    }
  }

  // The inverted view is read as a ranking.
  makeChildren(node) {
    const { weights: { before }, profile: { parent, depth, firstSample, count } } = this;
    const { boxes, leaves, weights } = node;
    const children = [];
    if (node.parent) {
      boxes.forEach((box, i) => depth[box] > 1 && this.addToChild(node, children, parent[box], leaves[i], weights[i]));
    } else {
      for (let box = 0; box < count; box++) {
        const self = before[firstSample[box + 1]] - before[firstSample[box]];
        if (self && depth[box]) this.addToChild(node, children, box, box, self);
      }
    }
    for (const { frame } of children) this.childAt[frame] = 0;
    return children.sort((a, b) => b[this.side] - a[this.side] || a.frame - b.frame);
  }

  weightsOf(node) {
    if (!node.parent) return this.weights;
    const callers = [];
    for (; node.depth > 1; node = node.parent) callers.unshift(node.frame);
    const hasCallers = (box) => callers.every((frame) => this.frameAt((box = this.profile.parent[box])) === frame);
    return this.weights.within(node.boxes.filter(hasCallers), false);
  }

  matchesIn(top, flags, most) {
    return this.childrenOf(top).filter((node) => node.width && this.isMatch(node, flags)).slice(0, most);
  }
}

// Weights by style as a list of { style, share }, largest first.
function splitOf(weights) {
  const whole = sum(weights);
  const parts = [];
  weights.forEach((weight, style) => weight && parts.push({ style, share: weight / whole }));
  return parts.sort((a, b) => b.share - a.share);
}

