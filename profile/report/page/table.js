// The table of top functions, over the stacks that the graph is zoomed to.

const PAGE_ROWS = 50;

class FunctionTable {
  // `actions` has pick(frame) and showCallers(frame).
  constructor(profile, actions) {
    Object.assign(this, { profile, actions, shown: PAGE_ROWS });
    this.columns = profile.baseInfo ? this.comparisonColumns() : this.plainColumns();
    this.columns.push(this.kindColumn(), this.nameColumn());
    this.order = { column: this.columns[0], descending: true };
    this.body = byId("top").tBodies[0];
    byId("top").tHead.rows[0].append(
      ...this.columns.map((column) => this.makeHeading(column)),
      element("td", { className: "callers", style: "border: 0" }),
    );
    byId("more").onclick = () => {
      this.shown *= 3;
      this.render();
    };
  }

  shareColumn(title, side, part, className = "") {
    const key = (frame) => ratio(this.weights[side][part][frame], this.profile.whole[side]);
    const fill = (cell, frame) => {
      cell.textContent = percent(key(frame));
      cell.style.setProperty("--share", `${100 * key(frame)}%`);
    };
    return { title, className: `share ${className}`, key, fill };
  }

  weightColumn(title, part) {
    const key = (frame) => this.weights.now[part][frame];
    const fill = (cell, frame) => cell.append(bareWeight(key(frame), this.profile.info));
    return { title, className: "weight", key, fill };
  }

  // Sorts by size, so that the largest falls stand beside the largest rises.
  changeColumn(title, part) {
    const change = (frame) => this.profile.change(this.weights.now[part][frame], this.weights.base[part][frame]);
    const fill = (cell, frame) => {
      const className = change(frame) > 0 ? "rise" : change(frame) < 0 ? "fall" : "";
      cell.append(element("span", { className }, points(change(frame))));
    };
    return { title, className: "change", key: (frame) => Math.abs(change(frame)), fill };
  }

  plainColumns() {
    return [
      this.shareColumn("Self %", "now", "self"),
      this.weightColumn("Self", "self"),
      this.shareColumn("Total %", "now", "total"),
      this.weightColumn("Total", "total"),
    ];
  }

  comparisonColumns() {
    return [
      this.changeColumn("Self Δ", "self"),
      this.shareColumn("Base self", "base", "self", "wide"),
      this.shareColumn("Self %", "now", "self", "wide"),
      this.changeColumn("Total Δ", "total"),
      this.shareColumn("Base total", "base", "total", "wide"),
      this.shareColumn("Total %", "now", "total", "wide"),
    ];
  }

  kindColumn() {
    const { kinds, kindOf } = this.profile;
    const fill = (cell, frame) =>
      cell.append(swatch(kindFill(kinds[kindOf[frame]], this.dark)), kinds[kindOf[frame]].name);
    return { title: "Kind", className: "kind", key: (frame) => kindOf[frame], fill, ascends: true };
  }

  // Frames are numbered in the order of their names.
  nameColumn() {
    const fill = (cell, frame) => {
      const onclick = () => this.actions.pick(frame);
      cell.append(element("button", { onclick, title: "Show in the graph" }, this.profile.names[frame]));
    };
    return { title: "Function", className: "name", key: (frame) => frame, fill, ascends: true };
  }

  makeHeading(column) {
    const onclick = () => {
      const again = this.order.column === column;
      this.order = { column, descending: again ? !this.order.descending : !column.ascends };
      this.sort();
    };
    column.heading = element("th", { scope: "col", className: column.className });
    column.heading.append(element("button", { onclick }, column.title));
    return column.heading;
  }

  // `filter` says which frames to list, or is null. Rows stay, with the focus, if only `picked` changes.
  show(view, zoom, filter, picked, dark) {
    const { profile } = this;
    const stale = zoom !== this.zoom || filter !== this.filter || dark !== this.dark;
    if (zoom !== this.zoom) {
      const leaves = view.leavesOf(zoom);
      const now = profile.functionWeights(leaves, profile.self);
      this.weights = { now, base: profile.baseInfo ? profile.functionWeights(leaves, profile.base) : now };
    }
    Object.assign(this, { view, zoom, filter, picked, dark });
    if (!stale) return this.markPicked();
    const { now, base } = this.weights;
    this.frames = [...profile.names.keys()].filter((frame) =>
      profile.kindOf[frame] !== profile.threadKind &&
      (now.total[frame] || base.total[frame]) &&
      (!filter || filter[frame]));
    const within = zoom.parent ? ` in stacks through ${profile.names[zoom.frame]}` : "";
    byId("scope").textContent = `${NUMBER.format(this.frames.length)}${filter ? " matching" : ""}${within}`;
    this.shown = PAGE_ROWS;
    this.sort();
  }

  sort() {
    const { column, descending } = this.order;
    const keys = new Float64Array(this.profile.names.length);
    for (const frame of this.frames) keys[frame] = descending ? -column.key(frame) : column.key(frame);
    const { total } = this.weights.now;
    this.frames.sort((a, b) => keys[a] - keys[b] || total[b] - total[a] || a - b);
    for (const other of this.columns) other.heading.removeAttribute("aria-sort");
    column.heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    this.render();
  }

  makeRow(frame) {
    const row = element("tr", {});
    for (const { className, fill } of this.columns) fill(row.appendChild(element("td", { className })), frame);
    const callers = row.appendChild(element("td", { className: "callers" }));
    if (this.weights[this.view.side].self[frame]) {
      const onclick = () => this.actions.showCallers(frame);
      callers.append(element("button", { onclick, title: "Who called it where it ran itself" }, "callers"));
    }
    return row;
  }

  render() {
    const rows = document.createDocumentFragment();
    for (const frame of this.frames.slice(0, this.shown)) rows.append(this.makeRow(frame));
    this.body.replaceChildren(rows);
    byId("more").hidden = this.frames.length <= this.shown;
    this.markPicked();
  }

  markPicked() {
    [...this.body.rows].forEach((row, i) => row.classList.toggle("picked", this.frames[i] === this.picked));
  }
}

