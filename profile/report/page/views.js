// The tree that the graph draws: callers first, or inverted. A node merges the boxes that have one
// path of names. Nodes are made when they first come into sight, since a whole inverted tree can be a
// hundred times the size of the profile.
//
// `leaves[i]` gives `boxes[i]` its weight. Inverted, it is where the samples ended; else the same box.

class View {
  // `side` is "now" or "base": whose weights are the widths.
  constructor(selection, side, inverted, pooled) {
    const { profile, self } = selection;
    Object.assign(this, { selection, profile, side, inverted });
    this.frameOf = pooled ? profile.pooledFrameOf : profile.frameOf;
    this.childAt = new Int32Array(profile.names.length);
    this.noWeights = [...new Float64Array(2 * profile.styles.length)]; // by style, for each side
    this.root = this.makeNode(null, profile.all);
    this.firstOfBase = profile.end[0];
    this.weights = inverted ? self : selection.total;
    if (inverted) for (let box = 0; box < self.length; box++) self[box] && this.add(this.root, box, box);
    else for (const { root } of profile.sides) this.add(this.root, root, root);
    this.root.width = this.root[side];
  }

  makeNode(parent, frame) {
    const boxes = [];
    return {
      parent, frame, depth: parent ? parent.depth + 1 : 0, boxes, leaves: this.inverted ? [] : boxes,
      now: 0, base: 0, start: 0, width: 0, children: null, byStyle: this.noWeights.slice(),
    };
  }

  add(node, box, leaf) {
    node.boxes.push(box);
    if (this.inverted) node.leaves.push(leaf);
    const { variant, styleOf, styles } = this.profile;
    const isBase = box >= this.firstOfBase;
    if (isBase) node.base += this.weights[leaf];
    else node.now += this.weights[leaf];
    node.byStyle[styleOf[variant[box]] + (isBase ? styles.length : 0)] += this.weights[leaf];
  }

  addToChild(node, box, leaf) {
    const frame = this.frameOf[this.profile.variant[box]];
    this.childAt[frame] ||= node.children.push(this.makeNode(node, frame));
    this.add(node.children[this.childAt[frame] - 1], box, leaf);
  }

  childrenOf(node) {
    if (node.children) return node.children;
    const { weights, childAt, profile: { parent, end, depth } } = this;
    const { boxes, leaves } = node;
    const children = (node.children = []);
    for (let i = 0; i < boxes.length; i++) {
      const box = boxes[i];
      if (!this.inverted) {
        for (let callee = box + 1; callee < end[box]; callee = end[callee]) if (weights[callee]) this.addToChild(node, callee, callee);
      } else if (!node.parent) this.addToChild(node, box, box);
      else if (depth[box] > 1) this.addToChild(node, parent[box], leaves[i]);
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

  // The node's width by style. One that has none is split as the other side has it.
  splitOf(node) {
    const { styles: { length }, threadStyle } = this.profile;
    const first = (this.side === "base") === node.width > 0 ? length : 0;
    return node.parent ? splitOf(node.byStyle.slice(first, first + length)) : [{ style: threadStyle, share: 1 }];
  }

  // The sum of a column over a node's boxes in the profile, as against the base.
  sumOf(node, column) {
    return sum(node.boxes.map((box) => (box < this.firstOfBase ? column[box] : 0)));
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

  // The outermost matches at or beyond a node, widest first: up to `most` of them.
  matchesIn(top, isMatch, most) {
    const { variant, parent, count } = this.profile;
    if (this.inverted) {
      const matches = this.childrenOf(top).filter((node) => node.width && node.boxes.some((box) => isMatch[variant[box]]));
      return matches.slice(0, most);
    }
    const leadsThere = new Uint8Array(count);
    for (const match of this.selection.boxesOf(this.profile[this.side], isMatch, true)) {
      leadsThere[match] = 2;
      for (let box = parent[match]; box >= 0 && !leadsThere[box]; box = parent[box]) leadsThere[box] = 1;
    }
    const found = [];
    for (const open = [top]; open.length && found.length < most; ) {
      const node = open.pop();
      if (node.boxes.some((box) => leadsThere[box] === 2)) found.push(node);
      else {
        for (const child of this.childrenOf(node)) if (child.boxes.some((box) => leadsThere[box])) open.push(child);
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

