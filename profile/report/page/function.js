// One function: its share, its tiers over time, its callers and callees, and its lines. All are over
// the stacks that the graph is zoomed to.

const CALL_ROWS = 8;
const COMPILATION_ROWS = 20;

class FunctionView {
  constructor(profile, listings, onPick) {
    Object.assign(this, { profile, onPick });
    this.compilations = grouped(profile.compilations, ({ frame }) => frame);
    this.listings = remembered(() => new Listings(JSON.parse(new TextDecoder().decode(listings))));
  }

  // `variants` flags the function's own.
  show(frame, variants, weights, selection, span, wantedTab) {
    const { profile } = this;
    const { summaries } = weights;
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

    const boxes = weights.boxesOf(profile.now, variants, false);
    this.showHistory(boxes, weights, selection, span);
    const hasLines = this.listings().placesOf.has(name);
    const tab = this.showTabs(wantedTab, { listings: hasLines, calls: true, tiers: this.compilations.has(frame) });
    if (tab === "calls") {
      this.showCalls(weights.callsOf(boxes), base && weights.callsOf(weights.boxesOf(profile.base, variants, false)));
    } else if (tab === "tiers") this.showCompilations(frame, span);
    else {
      this.listings().show(byId("listings"), name, {
        self: weights.selvesBy(profile.now, profile.location, profile.locationCount).selves,
        totals: (groupOf, count, anywhere) => weights.totalsBy(anywhere ? weights.boxesAt(groupOf) : boxes, groupOf, count),
        whole: profile.now.whole,
        text: (weight) => weightText(weight, profile.now.info),
      });
    }
  }

  // Returns the tab that shows: the wanted one, or else the first that the function has.
  showTabs(wanted, has) {
    const shown = [wanted, ...Object.keys(has)].find((tab) => has[tab] === true);
    for (const control of byId("tabs").children) {
      control.disabled = !has[control.value];
      setPressed(control, control.value === shown);
      byId(control.value).hidden = control.value !== shown;
    }
    return shown;
  }

  showCalls(now, base) {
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

  // The samples that hold the function, each in the style of its innermost call.
  showHistory(boxes, weights, selection, span) {
    const { variant, styleOf, styles, end, firstSample, now } = this.profile;
    const { time, track, tracks, weight, count, info } = now;
    byId("history").hidden = !info.hasTimes;
    if (!info.hasTimes) return;
    const canvas = byId("history-bars");
    const columns = new Columns(span, canvas.clientWidth);
    const layers = styles.map((style) => columns.layer(styleFill(style, -10)));
    const styleAt = new Int8Array(count).fill(-1);
    for (const own of boxes) styleAt.fill(styleOf[variant[own]], firstSample[own], firstSample[end[own]]);
    for (let i = 0; i < count; i++) {
      if (styleAt[i] < 0 || weights.before[i + 1] === weights.before[i]) continue;
      columns.add(layers[styleAt[i]], time[i], weight[i], tracks[track[i]].waiting, selection.from, selection.to);
    }
    columns.draw(canvas, layers);
    byId("history-axis").replaceChildren(...axisLabels(span, canvas.clientWidth, this.profile.clock));
  }

  showCompilations(frame, span) {
    const { tracks, chosen } = this.profile.now;
    const pids = new Set(tracks.filter((_, i) => chosen[i]).map(({ pid }) => pid));
    const own = this.compilations.get(frame).filter(({ pid }) => pids.has(pid)).sort((a, b) => a.since - b.since);
    const rows = [...grouped(own, ({ pid }) => pid)].flatMap(([pid, all], _, processes) => {
      const makeRow = (compilation) => this.makeCompilationRow(compilation, all, span);
      const heading = counted(all.length, "compilation") + (processes.length > 1 ? ` in process ${pid}` : "");
      return rowGroup(all, COMPILATION_ROWS, makeRow, heading);
    });
    byId("tiers").replaceChildren(...rows);
  }

  // Runtimes keep replaced code for long, so a bar ends at the next compilation of its sort.
  makeCompilationRow(compilation, all, [from, to]) {
    const { styles } = this.profile;
    const { style, isOsr, since, until } = compilation;
    const alike = all.filter((other) => other.isOsr === isOsr);
    const [previous, next] = [-1, 1].map((step) => alike[alike.indexOf(compilation) + step]);
    const across = (time) => `${100 * clamp((time - from) / (to - from), 0, 1)}%`;
    const [left, right] = [since, Math.min(until < 0 ? to : until, next?.since ?? to)].map(across);
    const life = (since < 0 ? "compiled earlier" : `at ${seconds(since)}`) + (until < 0 ? "" : `, retired at ${seconds(until)}`);
    const cell = element("td", { className: "life" }, styles[style].name, isOsr ? ", entered in a loop " : " ", element("small", {}, life));
    if (since >= 0 && previous?.style > style) {
      cell.append(element("small", { className: "warning" }, ` down from ${styles[previous.style].name}`));
    }
    cell.style.cssText = `--left: ${left}; --right: ${right}; --fill: ${styleFill(styles[style], -10)}`;
    return element("tr", {}, cell);
  }
}

