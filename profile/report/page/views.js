// The tree that the graph draws: callers first, or inverted. A node merges the boxes that have one
// path of names. Nodes are made when they first come into sight, since a whole inverted tree can be a
// hundred times the size of the profile.
//
// `boxes[i]` adds `weights[i]` to its node. Inverted, `leaves[i]` is a box in which that weight's
// samples ended; else it is the same box.

class View {
  // `side` is "now" or "base": whose weights are the widths. `title` is the root's name.
  constructor(weights, side, pooled, inverted = false, title = "all") {
    const { profile } = weights;
    Object.assign(this, { weights, profile, side, pooled, inverted, title });
    this.frameOf = pooled ? profile.pooledFrameOf : profile.frameOf;
    this.childAt = new Int32Array(profile.names.length);
    this.root = this.makeNode(null, profile.all);
    this.firstOfBase = profile.end[0];
    for (const { root } of profile.sides) this.add(this.root, root, root, weights.total(root));
    this.root.width = this.root[side];
  }

  makeNode(parent, frame) {
    const boxes = [];
    return {
      parent, frame, depth: parent ? parent.depth + 1 : 0, boxes, leaves: this.inverted ? [] : boxes, weights: [],
      now: 0, base: 0, start: 0, width: 0, children: null,
    };
  }

  nameOf(node) {
    return node.parent ? this.profile.names[node.frame] : this.title;
  }

  // Inverted, neighbours often have one caller. Merging them makes each row quicker than the last.
  add(node, box, leaf, weight) {
    const { boxes, leaves, weights } = node;
    if (box >= this.firstOfBase) node.base += weight;
    else node.now += weight;
    if (boxes.length && boxes[boxes.length - 1] === box) weights[boxes.length - 1] += weight;
    else {
      boxes.push(box);
      weights.push(weight);
      if (this.inverted) leaves.push(leaf);
    }
  }

  addToChild(node, box, leaf, weight) {
    if (weight === 0) return;
    const frame = this.frameOf[this.profile.variant[box]];
    this.childAt[frame] ||= node.children.push(this.makeNode(node, frame));
    this.add(node.children[this.childAt[frame] - 1], box, leaf, weight);
  }

  childrenOf(node) {
    if (node.children) return node.children;
    const { weights, childAt, profile: { parent, end, depth } } = this;
    const { boxes, leaves } = node;
    const children = (node.children = []);
    for (let i = 0; i < boxes.length; i++) {
      const box = boxes[i];
      if (!this.inverted) {
        for (let callee = box + 1; callee < end[box]; callee = end[callee]) this.addToChild(node, callee, callee, weights.total(callee));
      } else if (!node.parent) {
        for (let leaf = box + 1; leaf < end[box]; leaf++) this.addToChild(node, leaf, leaf, weights.self(leaf));
      } else if (depth[box] > 1) this.addToChild(node, parent[box], leaves[i], node.weights[i]);
    }
    // The inverted view is read as a ranking.
    children.sort((a, b) => (this.inverted && b[this.side] - a[this.side]) || a.frame - b.frame);
    let { start } = node;
    for (const child of children) {
      childAt[child.frame] = 0;
      child.start = start;
      start += child.width = child[this.side];
    }
    return children;
  }

  // The samples that a node stands for.
  weightsOf(node) {
    if (!node.parent) return this.weights;
    if (!this.inverted) return this.weights.within(node.boxes, true);
    const { variant, parent } = this.profile;
    const callers = [];
    for (; node.depth > 1; node = node.parent) callers.push(node.frame);
    callers.reverse();
    const hasCallers = (box) => callers.every((frame) => this.frameOf[variant[(box = parent[box])]] === frame);
    return this.weights.within(node.boxes.filter(hasCallers), false);
  }

  // The node's width by style. One that has none is split as the other side has it.
  splitOf({ parent, width, boxes, weights }) {
    const { variant, styleOf, styles, threadStyle } = this.profile;
    if (!parent) return [{ style: threadStyle, share: 1 }];
    const isOfBase = (this.side === "base") === width > 0;
    const byStyle = styles.map(() => 0);
    for (let i = 0; i < boxes.length; i++) if (boxes[i] >= this.firstOfBase === isOfBase) byStyle[styleOf[variant[boxes[i]]]] += weights[i];
    return splitOf(byStyle);
  }

  // The sum over a node's boxes on one side.
  sumOf({ boxes }, side, weightOf) {
    return boxes.reduce((total, box) => (box >= this.firstOfBase === (side === "base") ? total + weightOf(box) : total), 0);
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
    return node?.parent ? `${node.leaves[0]}.${node.depth}` : "";
  }

  // Stops short where the selection has no samples.
  nodeAt(place) {
    const { variant, parent } = this.profile;
    const [last, depth] = place.split(".").map(Number);
    const path = [];
    for (let box = last; parent[box] >= 0; box = parent[box]) path.push(this.frameOf[variant[box]]);
    if (!this.inverted) path.reverse();
    let node = this.root;
    for (const frame of path.slice(0, depth)) {
      const child = this.childrenOf(node).find((candidate) => candidate.frame === frame);
      if (!child?.width) break;
      node = child;
    }
    return node;
  }

  // The outermost matches at or beyond a node, widest first: up to `most` of them. `holding` has the
  // stacks with a match.
  matchesIn(top, isMatch, holding, most) {
    const { variant } = this.profile;
    const matches = (node) => node.width && node.boxes.some((box) => isMatch[variant[box]]);
    if (this.inverted) return this.childrenOf(top).filter(matches).slice(0, most);
    const leadsThere = (node) => this.sumOf(node, this.side, (box) => holding.total(box));
    const found = [];
    for (const open = [top]; open.length && found.length < most; ) {
      const node = open.pop();
      if (matches(node)) found.push(node);
      else {
        for (const child of this.childrenOf(node)) if (leadsThere(child)) open.push(child);
        open.sort((a, b) => a.width - b.width);
      }
    }
    return found;
  }
}

// Weights by style as a list of { style, share }, largest first.
function splitOf(weights) {
  const whole = sum(weights);
  const parts = [];
  weights.forEach((weight, style) => weight && parts.push({ style, share: weight / whole }));
  return parts.sort((a, b) => b.share - a.share);
}

