// Draws a view on a canvas the size of its scroller, and finds the box at a point. Work is bounded by
// the pixels in sight, whatever the size of the profile.

const ROW = matchMedia("(pointer: coarse)").matches ? 24 : 18;
const BAND = 3;
const TRUNK_SHARE = 0.7;
const WIDE_SHARE = 0.02;

class Graph {
  constructor(scroller) {
    this.scroller = scroller;
    this.extent = scroller.firstElementChild;
    this.canvas = scroller.querySelector("canvas");
    this.context = this.canvas.getContext("2d");
    this.rows = new Map(); // depth to the boxes drawn there, from left to right
    this.selected = null;
    this.hovered = null;
    scroller.addEventListener("scroll", () => this.offsetFromRoot() !== this.offset && this.draw());
  }

  // `reach` is the deepest row. `lookOf(node)` gives { fill, faded, mark, bands }, where each band is
  // a { fill, share } of the box's lower edge.
  show(view, zoom, reach, lookOf) {
    const old = this.view;
    const moved = view.inverted !== old?.inverted || zoom.depth !== this.zoom.depth || zoom.frame !== this.zoom.frame;
    const selected = old && old.placeOf(this.selected);
    if (moved) this.selected = zoom.parent || this.selected ? zoom : null;
    else if (view !== old) this.selected = selected ? view.nodeAt(selected) : null;
    const reweighed = view !== old;
    Object.assign(this, { view, zoom, reach, lookOf, hovered: null });
    this.layOut();
    if (moved || reweighed) this.scrollFromRoot(this.firstRowWorthSeeing() * ROW);
    else this.scrollFromRoot(this.offset);
    this.draw();
  }

  // Runtimes put dozens of frames below the first fork. Those scroll out of sight, but only as far
  // as the wide boxes beyond them need the room.
  firstRowWorthSeeing() {
    const { view, zoom } = this;
    const rows = this.height / ROW;
    let trunkEnd = zoom.depth;
    let deepest = zoom.depth;
    for (let row = [zoom]; row.length && deepest < trunkEnd + rows; ) {
      deepest = row[0].depth;
      if (!zoom.parent && row.some((node) => node.width > TRUNK_SHARE * zoom.width)) trunkEnd = deepest;
      row = row.flatMap((node) => view.childrenOf(node)).filter((node) => node.width > WIDE_SHARE * zoom.width);
    }
    return view.inverted && !zoom.parent ? 0 : Math.max(Math.min(trunkEnd - 3, deepest + 3 - rows), 0);
  }

  showHiddenRows() {
    const outer = Math.round(this.offset / ROW);
    const inner = Math.round((this.fullHeight - this.height - this.offset) / ROW);
    const [above, below] = this.view.inverted ? [outer, inner] : [inner, outer];
    const parts = [above > 0 && `↑ ${NUMBER.format(above)}`, below > 0 && `↓ ${NUMBER.format(below)}`].filter(Boolean);
    byId("hidden-rows").textContent = parts.length ? `${parts.join("  ")} more rows` : "";
  }

  layOut() {
    this.scroller.style.setProperty("--needed", `${ROW * (this.reach + 1)}px`);
    this.height = this.scroller.clientHeight;
    this.fullHeight = Math.max(ROW * (this.reach + 1), this.height);
    this.canvas.style.height = `${this.height}px`;
    this.extent.style.height = `${this.fullHeight}px`;
    this.width = this.extent.clientWidth;
    for (const size of ["width", "height"]) {
      const pixels = Math.round(this[size] * devicePixelRatio);
      if (this.canvas[size] !== pixels) this.canvas[size] = pixels;
    }
  }

  resize() {
    this.layOut();
    this.scrollFromRoot(this.offset);
    this.draw();
  }

  // Flames rise from the bottom; the inverted view hangs from the top.
  mirrored(offset) {
    return this.view.inverted ? offset : this.fullHeight - this.height - offset;
  }

  offsetFromRoot() {
    return this.mirrored(Math.round(this.scroller.scrollTop));
  }

  scrollFromRoot(offset) {
    this.scroller.scrollTop = this.mirrored(offset);
  }

  topOf(depth) {
    const fromRoot = depth * ROW - this.offset;
    return this.view.inverted ? fromRoot : this.height - ROW - fromRoot;
  }

  edgeAt(weight) {
    return Math.round(ratio(weight - this.zoom.start, this.zoom.width) * this.canvas.width);
  }

  // Edges snap to device pixels. Of a run of boxes narrower than one, those are drawn that a pixel
  // falls on, so the run keeps its true width and height.
  placeBoxes() {
    const { view, zoom } = this;
    const pixels = this.canvas.width;
    const first = Math.floor(this.offset / ROW);
    const last = Math.floor((this.offset + this.height - 1) / ROW);
    this.rows.clear();
    for (let node = zoom.parent; node; node = node.parent) {
      if (node.depth >= first && node.depth <= last) this.rows.set(node.depth, [{ node, left: 0, right: pixels }]);
    }
    let row = [{ node: zoom, left: 0, right: pixels }];
    for (let depth = zoom.depth; depth <= last && row.length; depth++) {
      if (depth >= first) this.rows.set(depth, row);
      const next = [];
      for (const box of depth < last ? row : []) {
        for (const node of view.childrenOf(box.node)) {
          const left = this.edgeAt(node.start);
          const right = this.edgeAt(node.start + node.width);
          if (right > left) next.push({ node, left, right });
        }
      }
      row = next;
    }
  }

  draw() {
    const { context, canvas } = this;
    this.offset = this.offsetFromRoot();
    this.placeBoxes();
    this.showHiddenRows();
    const style = getComputedStyle(canvas);
    context.clearRect(0, 0, canvas.width, canvas.height);
    context.font = `${parseFloat(style.fontSize) * devicePixelRatio}px ${style.fontFamily}`;
    context.textBaseline = "middle";
    this.characterWidth = context.measureText("m").width;
    this.textColour = style.color;
    for (const row of this.rows.values()) row.forEach((box) => this.drawBox(box));
    context.globalAlpha = 1;
    this.outline(this.hovered, 1);
    this.outline(this.selected, 2);
  }

  rectangleOf({ node, left, right }) {
    const top = Math.round(this.topOf(node.depth) * devicePixelRatio);
    const gap = right - left > 3 * devicePixelRatio ? 1 : 0;
    return [left, top, right - left - gap, Math.round((ROW - 1) * devicePixelRatio)];
  }

  drawBox(box) {
    const { context } = this;
    const [x, y, width, height] = this.rectangleOf(box);
    const { fill, faded, mark = "", bands = [] } = this.lookOf(box.node);
    const recedes = faded || box.node.depth < this.zoom.depth;
    context.globalAlpha = recedes ? 0.36 : 1;
    context.fillStyle = fill;
    context.fillRect(x, y, width, height);
    const thickness = Math.round(BAND * devicePixelRatio);
    let left = x;
    context.globalAlpha = faded ? 1 : context.globalAlpha;
    for (const band of faded || width > thickness ? bands : []) {
      context.fillStyle = band.fill;
      context.fillRect(left, y + height - thickness, band.share * width, thickness);
      left += band.share * width;
    }

    const inset = 3 * devicePixelRatio;
    const room = Math.floor((width - 2 * inset) / this.characterWidth);
    if (room < 3) return;
    context.globalAlpha = recedes ? 0.85 : 1;
    context.fillStyle = recedes ? this.textColour : INK;
    const prefix = room > 2 * mark.length ? mark : "";
    const label = prefix + shortened(this.view.nameOf(box.node), room - prefix.length);
    context.fillText(label, x + inset, y + height / 2, width - 2 * inset);
  }

  // Also of a node that is too narrow to be drawn.
  outline(node, thickness) {
    if (!node) return;
    const [left, right] = [node.start, node.start + node.width].map((weight) => clamp(this.edgeAt(weight), 0, this.canvas.width));
    const [x, y, width, height] = this.rectangleOf({ node, left, right });
    const line = Math.round(thickness * devicePixelRatio);
    this.context.lineWidth = line;
    this.context.strokeStyle = this.textColour;
    this.context.strokeRect(x + line / 2, y + line / 2, Math.max(width - line, 1), height - line);
  }

  nodeUnder(event) {
    const bounds = this.canvas.getBoundingClientRect();
    const x = (event.clientX - bounds.left) * devicePixelRatio;
    const y = event.clientY - bounds.top;
    const depth = Math.floor(((this.view.inverted ? y : this.height - y) + this.offset) / ROW);
    return this.rows.get(depth)?.find((box) => box.left <= x && x < box.right)?.node ?? null;
  }

  hover(node) {
    if (node === this.hovered) return;
    this.hovered = node;
    this.canvas.style.cursor = node ? "pointer" : "";
    this.draw();
  }

  // Scrolls so that the node and the rows around it are in sight.
  select(node, scrolls) {
    this.selected = node;
    const least = (node.depth + 3) * ROW - this.height;
    const most = (node.depth - 1) * ROW;
    if (scrolls) this.scrollFromRoot(clamp(this.offsetFromRoot(), least, most));
    this.draw();
  }

  // Where an arrow key leads from the selected node.
  neighbour(key) {
    const node = this.selected;
    if (!node) return this.zoom;
    const sideways = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (sideways) {
      const row = this.rows.get(node.depth)?.map((box) => box.node) ?? [];
      const beyond = row.filter((other) => Math.sign(other.start - node.start) === sideways);
      return beyond.at(sideways > 0 ? 0 : -1) ?? node;
    }
    if ((key === "ArrowUp") === this.view.inverted) return node.parent ?? node;
    if (node.depth < this.zoom.depth) {
      let towardZoom = this.zoom;
      while (towardZoom.depth > node.depth + 1) towardZoom = towardZoom.parent;
      return towardZoom;
    }
    const children = this.view.childrenOf(node).filter((child) => child.width);
    return children.length ? children.reduce((a, b) => (b.width > a.width ? b : a)) : node;
  }
}

