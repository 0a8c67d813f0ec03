// The table of top functions, over the stacks that the graph is zoomed to. A comparison lists rises
// and falls apart, with those that exceed noise first.

const PLAIN_ROWS = 25;
const COMPARED_ROWS = 6;

function splitOfFunction(profile, summaries, frame) {
  const { byVariant } = summaries.now.total[frame] ? summaries.now : summaries.base;
  return splitOf(profile.styles.map((_, style) => byVariant[profile.variantIn(frame, style)]));
}

// A cell with a weight's share, or with its change if there is a base.
function weightCell(profile, weight, baseWeight) {
  const { now, base } = profile;
  const cell = (className, title, main, detail) =>
    element("td", { className, title }, element("b", {}, main), " ", element("small", {}, detail));
  if (!base) {
    const made = cell("share", weightText(weight, now.info), percent(ratio(weight, now.whole)), bareWeight(weight, now.info));
    made.style.setProperty("--share", `${100 * ratio(weight, now.whole)}%`);
    return made;
  }
  const { before, after, size, exceedsNoise } = changeOf(profile, weight, baseWeight);
  return cell(exceedsNoise ? (size > 0 ? "rise" : "fall") : "noise", exceedsNoise ? "Exceeds noise" : "Within noise",
    points(size) + (exceedsNoise ? (size > 0 ? " ▲" : " ▼") : ""), `${percent(before).slice(0, -1)}→${percent(after)}`);
}

// "new" or "gone", for what only one side has.
function markOf(profile, weight, baseWeight) {
  return !profile.base || Boolean(weight) === Boolean(baseWeight) ? "" : weight ? "new" : "gone";
}

function nameCell(profile, frame, onPick, mark, ...details) {
  const name = profile.names[frame];
  const control = profile.isThread[frame]
    ? element("code", {}, name)
    : button({ onclick: () => onPick(frame), title: elided(name, 1000) }, name);
  return element("td", { className: "name" }, control,
    element("small", {}, mark && element("mark", { className: mark }, mark), ...details));
}

// Rows in a <tbody>, of which `limit` show until the user asks for more.
function rowGroup(items, limit, makeRow, heading) {
  const body = element("tbody", {});
  const wide = (tag, className, content) => element("tr", { className }, element(tag, { colSpan: 3 }, content));
  if (heading) body.append(wide("th", "group", heading));
  const addRows = (from, to) => {
    for (const item of items.slice(from, to)) body.append(makeRow(item));
    if (to >= items.length) return;
    const onclick = () => {
      const last = more.previousSibling;
      more.remove();
      addRows(to, 4 * to);
      last.nextSibling.querySelector("button")?.focus();
    };
    const more = wide("td", "more", button({ onclick }, `${NUMBER.format(items.length - to)} more`));
    body.append(more);
  };
  addRows(0, limit);
  return body;
}

class FunctionTable {
  constructor(profile, onPick) {
    Object.assign(this, { profile, onPick, order: "self" });
    const delta = profile.base ? " Δ" : "";
    const titles = { self: `Self${delta}`, total: `Total${delta}`, name: "Function" };
    this.headings = Object.entries(titles).map(([order, title]) => {
      const onclick = () => {
        this.order = order;
        this.render();
      };
      return element("th", { scope: "col", className: order }, button({ onclick, title: "Sort by this" }, title));
    });
    byId("top").tHead.rows[0].append(...this.headings);
  }

  // `filter` says which variants to list, or is null. Rows stay, with the focus, while neither changes.
  show(summaries, filter) {
    if (summaries === this.summaries && filter === this.filter && isDark() === this.dark) return;
    Object.assign(this, { summaries, filter, dark: isDark() });
    const { frameOf, isThread } = this.profile;
    const { now, base = now } = summaries;
    const listed = new Uint8Array(isThread.length);
    for (let i = 0; i < frameOf.length; i++) {
      if ((now.byVariant[i] || base.byVariant[i]) && (!filter || filter[i])) listed[frameOf[i]] = 1;
    }
    this.frames = [];
    listed.forEach((isListed, frame) => isListed && !isThread[frame] && this.frames.push(frame));
    this.render();
  }

  // Frames are numbered in the order of their names.
  sorted(frames, keys) {
    const { total } = this.summaries.now;
    return this.order === "name" ? frames : frames.toSorted((a, b) => keys[b] - keys[a] || total[b] - total[a]);
  }

  comparedGroups(part, makeRow) {
    const { now, base } = this.summaries;
    const keys = new Float64Array(now.total.length);
    const byDirection = grouped(this.frames, (frame) => {
      const { size, exceedsNoise } = changeOf(this.profile, now[part][frame], base[part][frame]);
      keys[frame] = Math.abs(size) + 2 * exceedsNoise;
      return Math.sign(size) || Math.sign(changeOf(this.profile, now.total[frame], base.total[frame]).size);
    });
    return [[1, "Rises"], [-1, "Falls"], [0, "Unchanged"]].filter(([sign]) => byDirection.has(sign)).map(([sign, title]) => {
      const frames = byDirection.get(sign);
      const real = frames.filter((frame) => keys[frame] > 1).length;
      const heading = sign ? `${title}: ${real ? NUMBER.format(real) : "none"} beyond noise` : title;
      return rowGroup(this.sorted(frames, keys), COMPARED_ROWS, makeRow, heading);
    });
  }

  render() {
    const { profile, summaries, order } = this;
    const { now, base } = summaries;
    const part = order === "total" ? "total" : "self";
    const makeRow = (frame) => element("tr", {},
      weightCell(profile, now.self[frame], base?.self[frame]),
      weightCell(profile, now.total[frame], base?.total[frame]),
      nameCell(profile, frame, this.onPick, markOf(profile, now.total[frame], base?.total[frame]),
        splitLabel(splitOfFunction(profile, summaries, frame), profile.styles)));
    const groups = base ? this.comparedGroups(part, makeRow) : [rowGroup(this.sorted(this.frames, now[part]), PLAIN_ROWS, makeRow)];
    byId("top").replaceChildren(byId("top").tHead, ...groups);
    for (const heading of this.headings) {
      heading.setAttribute("aria-sort", heading.className !== order ? "none" : order === "name" ? "ascending" : "descending");
    }
  }
}

