// Time and threads: a lane of activity for each thread, the JIT's compilations, and the filters.

const MOST_LANES = 60;

class Strip {
  // `update` changes the page's state.
  constructor(profile, update) {
    Object.assign(this, { profile, update });
    const { tracks, info } = profile.now;
    this.threadCount = new Set(tracks.map((track) => `${track.tid} ${track.thread}`)).size;
    const roles = profile.roles.filter((_, role) => tracks.some((track) => track.role === role));
    const activities = tracks.some((track) => track.waiting) ? ["running", "waiting"] : [];
    this.chips = [
      ...(roles.length > 1 ? roles : []).map((role) => this.makeChip("role", role, `var(--role-${profile.roles.indexOf(role)})`)),
      ...activities.map((activity) => this.makeChip("activity", activity, `var(--${activity})`)),
    ];

    const processes = grouped(tracks, (track) => track.pid);
    for (const [pid, [{ process }]] of processes) byId("process").append(new Option(`${process || "process"} ${pid}`, pid));
    byId("process").hidden = processes.size < 2;
    byId("process").onchange = (event) => update({ process: event.target.value, threads: "" });
    byId("pools").hidden = this.threadCount === new Set(tracks.map((track) => track.pool)).size;
    byId("strip").hidden = !info.hasTimes && this.threadCount < 2 && !this.chips.length;
    byId("strip").classList.toggle("untimed", !info.hasTimes);
    for (const id of ["from", "to"]) byId(id).onchange = (event) => update({ [id]: event.target.value });
    byId("timeline").onpointerdown = (event) => this.drag(event);
  }

  makeChip(key, value, colour) {
    const share = element("small", {});
    const onclick = () => this.update({ [key]: this.state[key] === value ? "" : value });
    const control = button({ onclick, title: "Show only these samples" }, swatch(colour), value, share);
    byId("chips").append(control);
    return { key, value, control, share };
  }

  // Gives each track its lane: its pool, or else its thread.
  assignLanes(pooled, process) {
    const { tracks } = this.profile.now;
    const visible = tracks.filter((track) => !process || String(track.pid) === process);
    const byName = grouped(visible, (track) => (pooled ? track.pool : track.thread));
    for (const [name, members] of byName) {
      const count = new Set(members.map((track) => track.tid)).size;
      for (const track of members) track.lane = (name || "all") + (count < 2 ? "" : pooled ? ` ×${count}` : ` ${track.tid}`);
    }
    // Threads that only sleep come last.
    const busy = (members) => sum(members.map((track) => (track.waiting ? 0 : track.everWeight)));
    const lanes = [...grouped(visible, (track) => track.lane)].map(([name, members]) => ({ name, members, busy: busy(members) }));
    lanes.sort((a, b) => b.busy - a.busy || a.name.localeCompare(b.name));
    if (lanes.length > MOST_LANES) {
      const rest = lanes.splice(MOST_LANES - 1);
      lanes.push({ name: `${NUMBER.format(rest.length)} others`, members: rest.flatMap((lane) => lane.members) });
      for (const track of lanes.at(-1).members) track.lane = lanes.at(-1).name;
    }
    this.lanes = lanes;
    byId("lanes").replaceChildren(...lanes.map((lane) => this.makeLane(lane)));
    this.drawn = null;
  }

  makeLane(lane) {
    const onclick = () => {
      const names = new Set(this.state.threads.split("\n").filter(Boolean));
      if (!names.delete(lane.name)) names.add(lane.name);
      this.update({ threads: [...names].join("\n") });
    };
    // The end of a long name stays in sight, since it tells a pool's threads apart.
    const cut = lane.name.length > 24 ? -10 : lane.name.length;
    lane.share = element("small", {});
    lane.canvas = element("canvas", {});
    lane.control = button({ onclick, title: `${lane.name}\nClick to show this thread, or to add it` },
      element("span", {}, lane.name.slice(0, cut)), lane.name.slice(cut), lane.share);
    return element("div", { className: "lane" }, lane.control, lane.canvas);
  }

  // Whether a track passes the state's filters. The base has other ids, so there names must do.
  filter({ process, threads, role, activity }) {
    const { roles, now } = this.profile;
    const lanes = threads.split("\n");
    const isChosen = (track) => (!process || String(track.pid) === process) && (!threads || lanes.includes(track.lane));
    const chosen = now.tracks.filter(isChosen);
    const nameOf = (track) => (this.pooled ? track.pool : track.thread);
    const [names, programs] = [new Set(chosen.map(nameOf)), new Set(chosen.map((track) => track.process))];
    const isAlike = (track) =>
      (!process || !track.process || programs.has(track.process)) && (!threads || names.has(nameOf(track)));
    return (track, side = now) =>
      (side === now ? isChosen(track) : isAlike(track)) &&
      (!role || roles[track.role] === role) && (!activity || track.waiting === (activity === "waiting"));
  }

  // Call before `filter`.
  arrange(pooled, process) {
    const { tracks, track, weight, count } = this.profile.now;
    if (this.lanes && pooled === this.pooled && process === this.process) return;
    if (!this.lanes) {
      const weights = new Float64Array(tracks.length);
      for (let i = 0; i < count; i++) weights[track[i]] += weight[i];
      tracks.forEach((each, i) => (each.everWeight = weights[i]));
    }
    Object.assign(this, { pooled, process });
    this.assignLanes(pooled, process);
  }

  // Each share is of the samples that the other filters pass.
  show(state, range, span) {
    Object.assign(this, { state, span });
    const weightOf = (tracks, changes) => {
      const passes = this.filter({ ...state, ...changes });
      return (some = tracks) => sum(some.filter((track) => passes(track)).map((track) => track.weight));
    };
    const { tracks } = this.profile.now;
    for (const { key, value, control, share } of this.chips) {
      share.textContent = percent(ratio(weightOf(tracks, { [key]: value })(), weightOf(tracks, { [key]: "" })()));
      setPressed(control, state[key] === value);
    }
    const inLanes = weightOf(tracks, { threads: "" });
    const whole = inLanes();
    for (const { name, members, control, share } of this.lanes) {
      share.textContent = percent(ratio(inLanes(members), whole));
      setPressed(control, state.threads.split("\n").includes(name));
    }
    byId("lanes").classList.toggle("filtered", Boolean(state.threads));
    byId("process").value = state.process;
    setPressed(byId("pools"), this.pooled);
    setPressed(byId("magnify"), state.span);
    byId("magnify").disabled = !state.span && !state.from && !state.to;
    byId("from").value = state.from;
    byId("to").value = state.to;
    byId("to").placeholder = this.profile.duration / 1000;
    this.draw();
    this.showRange(state.from || state.to ? range : null);
  }

  showRange(range) {
    const [from, to] = this.span;
    const [left, right] = (range ?? this.span).map((time) => `${100 * clamp((time - from) / (to - from), 0, 1)}%`);
    byId("range").hidden = !range;
    byId("range").style.cssText = `--left: ${left}; --right: ${right}`;
  }

  draw() {
    const { profile, span, lanes } = this;
    const { info, tracks, track, time, weight, count } = profile.now;
    const width = lanes[0]?.canvas.clientWidth;
    const key = `${width} ${span} ${isDark()}`;
    if (!info.hasTimes || !width || key === this.drawn) return;
    this.drawn = key;
    byId("timeline").style.setProperty("--width", `${width}px`);
    byId("axis").replaceChildren(...axisLabels(span, width));

    const columns = new Columns(span, width);
    const fills = [...profile.roles.map((_, role) => `role-${role}`), "waiting"].map(themeColour);
    const layerOf = new Map();
    for (const lane of lanes) {
      lane.layers = fills.map((fill) => columns.layer(fill));
      lane.layers.at(-1).isBackdrop = true;
      for (const each of lane.members) layerOf.set(each, lane.layers.at(each.waiting ? -1 : each.role));
    }
    const layers = tracks.map((each) => layerOf.get(each));
    for (let i = 0; i < count; i++) {
      if (layers[track[i]]) columns.add(layers[track[i]], time[i], weight[i], tracks[track[i]].waiting);
    }
    // A full lane is one busy thread, or the busiest column of all if that is less.
    const period = { nanoseconds: 1, samples: info.period }[info.unit];
    const busiest = largest(lanes.flatMap((lane) => lane.layers.map(({ values }) => largest(values))));
    const full = Math.min(period ? (columns.length * 1e6) / period : Infinity, busiest);
    for (const lane of lanes) columns.draw(lane.canvas, lane.layers, full);
    this.drawCompilations(columns);
  }

  drawCompilations(columns) {
    const { compilations, styles } = this.profile;
    const dated = compilations.filter(({ since, pid }) => since >= 0 && (!this.process || String(pid) === this.process));
    byId("compilations").hidden = !dated.length;
    if (!dated.length) return;
    const layers = styles.map((style) => columns.layer(styleFill(style, -14)));
    for (const { style, since } of dated) columns.add(layers[style], since, 1);
    byId("compiled").textContent = NUMBER.format(sum(layers.map(({ values }) => sum(values))));
    columns.draw(byId("compilations").lastElementChild, layers);
  }

  // A drag selects a range, and a click clears it.
  drag(down) {
    if (down.button || !down.target.matches("canvas, #axis, #axis *")) return;
    const timeline = byId("timeline");
    const { left, width } = this.lanes[0].canvas.getBoundingClientRect();
    const [from, to] = this.span;
    const timeAt = (event) => Math.round(from + clamp((event.clientX - left) / width, 0, 1) * (to - from));
    const rangeTo = (event) => {
      const [first, last] = [timeAt(down), timeAt(event)].sort((a, b) => a - b);
      return Math.abs(event.clientX - down.clientX) > 2 && last > first ? [first, last] : null;
    };
    const texts = (range) => (range ? range.map((time) => String(time / 1000)) : ["", ""]);
    timeline.setPointerCapture(down.pointerId);
    timeline.onpointermove = (event) => {
      this.showRange(rangeTo(event));
      [byId("from").value, byId("to").value] = texts(rangeTo(event));
    };
    timeline.onpointerup = timeline.onpointercancel = (event) => {
      timeline.onpointermove = timeline.onpointerup = timeline.onpointercancel = null;
      const [first, last] = texts(rangeTo(event));
      this.update(event.type === "pointerup" ? { from: first, to: last } : {});
    };
  }
}

