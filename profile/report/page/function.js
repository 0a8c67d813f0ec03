// One function: its share, its tiers over time, its callers and callees, and its lines. All are over
// the stacks that the graph is zoomed to.

const CALL_ROWS = 4;
const COMPILATION_ROWS = 6;

class FunctionView {
  constructor(profile, listings, onPick) {
    Object.assign(this, { profile, onPick });
    this.listings = remembered(() => new Listings(JSON.parse(listings)));
  }

  // `variants` flags the function's own.
  show(frame, variants, { weights, summaries }, selection, span) {
    const { profile } = this;
    const { now, base } = summaries;
    const name = profile.names[frame];
    const mark = markOf(profile, now.total[frame], base?.total[frame]);
    const amount = (label, part) => {
      const change = base && changeOf(profile, now[part][frame], base[part][frame]);
      return [label, amountText(now[part][frame], profile.now) + (base ? ` · ${changeText(change)}` : "")];
    };
    const details = [amount("Total", "total"), amount("Self", "self")];
    if (now.total[frame] || base?.total[frame]) {
      details.push(["Runs as", splitLabel(splitOfFunction(profile, summaries, frame), profile.styles)]);
    }
    if (mark) details.push(["Base", mark === "new" ? "new: the base never ran it" : "gone: only the base ran it"]);
    byId("function-name").textContent = name;
    byId("function-facts").replaceChildren(...definitions(details));

    const boxes = profile.sides.map((side) => weights.boxesOf(side, variants, false));
    this.showCalls(boxes.map((own) => weights.callsOf(own)));
    this.showHistory(frame, boxes[0], weights, selection, span);
    this.listings().show(byId("listings"), name, {
      self: weights.selfByLocation(),
      totals: (groupOf, count) => weights.totalsBy(profile.now, profile.location, groupOf, count),
      whole: profile.now.whole,
      text: (weight) => weightText(weight, profile.now.info),
    });
  }

  showCalls([now, base]) {
    const { profile } = this;
    for (const [id, title] of [["callers", "Callers"], ["callees", "Callees"]]) {
      const weightsOf = (frame) => [now[id].get(frame) ?? 0, base?.[id].get(frame) ?? 0];
      const frames = [...new Set([...now[id].keys(), ...(base?.[id].keys() ?? [])])].filter((frame) => frame !== profile.all);
      const size = (frame) => (base ? Math.abs(changeOf(profile, ...weightsOf(frame)).size) : weightsOf(frame)[0]);
      frames.sort((a, b) => size(b) - size(a) || a - b);
      const makeRow = (frame) => element("tr", {},
        weightCell(profile, ...weightsOf(frame)), nameCell(profile, frame, this.onPick, markOf(profile, ...weightsOf(frame))));
      byId(id).replaceChildren(rowGroup(frames, CALL_ROWS, makeRow, frames.length ? `${title}, by total time` : `No ${id}`));
    }
  }

  // The samples that hold the function, each in the style of its innermost call, and its compilations.
  showHistory(frame, boxes, weights, selection, span) {
    const { variant, styleOf, styles, end, compilations, now } = this.profile;
    const { box, time, track, tracks, weight, chosen, count, info } = now;
    byId("history").hidden = !info.hasTimes;
    if (!info.hasTimes) return;
    const canvas = byId("history-bars");
    const columns = new Columns(span, canvas.clientWidth);
    const layers = styles.map((style) => columns.layer(styleFill(style, -10)));
    const styleAt = new Int8Array(end[0]).fill(-1);
    for (const own of boxes) styleAt.fill(styleOf[variant[own]], own, end[own]);
    for (let i = 0; i < count; i++) {
      if (styleAt[box[i]] < 0 || !weights.self[box[i]] || !chosen[track[i]]) continue;
      columns.add(layers[styleAt[box[i]]], time[i], weight[i], tracks[track[i]].waiting, selection.from, selection.to);
    }
    columns.draw(canvas, layers);
    byId("history-axis").replaceChildren(...axisLabels(span, canvas.clientWidth));

    const pids = new Set(now.tracks.filter((_, i) => chosen[i]).map(({ pid }) => pid));
    const own = compilations.filter((each) => each.frame === frame && pids.has(each.pid)).sort((a, b) => a.since - b.since);
    const makeRow = (compilation) => this.makeCompilationRow(compilation, span);
    byId("tiers").replaceChildren(rowGroup(own, COMPILATION_ROWS, makeRow));
    byId("compilation-count").textContent = own.length ? counted(own.length, "compilation") : "";
  }

  makeCompilationRow({ style, isOsr, since, until }, [from, to]) {
    const { styles } = this.profile;
    const across = (time) => `${100 * clamp((time - from) / (to - from), 0, 1)}%`;
    const [left, right] = [across(since), across(until < 0 ? to : until)];
    const life = `${since < 0 ? "from before the recording" : `from ${seconds(since)}`}${until < 0 ? "" : `, retired at ${seconds(until)}`}`;
    const cell = element("td", { className: "life" }, `${styles[style].name}${isOsr ? " (OSR)" : ""} `, element("small", {}, life));
    cell.style.cssText = `--left: ${left}; --right: ${right}; --fill: ${styleFill(styles[style], -10)}`;
    return element("tr", {}, cell);
  }
}

