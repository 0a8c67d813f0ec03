// Time and threads: a lane of activity for each thread, the JIT's compilations, and the filters.

const MOST_LANES = 60;
const MOST_PROCESSES = 200;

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

    this.listProcesses();
    byId("process").onchange = (event) => update({ process: event.target.value, threads: "" });
    byId("pools").hidden = this.threadCount === new Set(tracks.map((track) => track.pool)).size;
    byId("strip").hidden = !info.hasTimes && this.threadCount < 2 && !this.chips.length;
    byId("strip").classList.toggle("untimed", !info.hasTimes);
    for (const id of ["from", "to"]) byId(id).onchange = (event) => update({ [id]: this.typedSeconds(id, event.target.value) });
    if (profile.clock) this.useTimesOfDay();
    byId("timeline").onpointerdown = (event) => this.drag(event);
  }

  // Gives each track its `groups`, which are what the state's `process` may be. A pid may be reused.
  listProcesses() {
    const { tracks, track, weight, count } = this.profile.now;
    const weights = new Float64Array(tracks.length);
    for (let i = 0; i < count; i++) weights[track[i]] += weight[i];
    const byPid = grouped(tracks, (each) => each.pid);
    const shared = new Set(tracks.filter((each) => each.process !== byPid.get(each.pid)[0].process).map((each) => each.pid));
    tracks.forEach((each, i) => {
      const { pid, process, unit, container } = each;
      each.everWeight = weights[i];
      each.groups = [unit && `unit ${unit}`, container && `container ${container}`, shared.has(pid) ? `${pid} ${process}` : `${pid}`];
    });
    [0, 1, 2].forEach((kind) => {
      const groups = [...grouped(tracks, (each) => each.groups[kind])].filter(([key, members]) => key && members.length < tracks.length);
      const weighed = groups.map(([key, members]) => ({ key, ...members[0], all: sum(members.map((each) => each.everWeight)) }));
      for (const { key, pid, process } of weighed.sort((a, b) => b.all - a.all).slice(0, MOST_PROCESSES)) {
        byId("process").append(new Option(kind < 2 ? key : `${process || "process"} ${pid}`, key));
      }
    });
    byId("process").hidden = byId("process").length < 2;
  }

  useTimesOfDay() {
    byId("times").title = "Drag over the lanes, or type times of day";
    byId("times").classList.add(this.profile.clock.needsDate ? "dated" : "clocked");
    byId("seconds").hidden = true;
    for (const id of ["from", "to"]) Object.assign(byId(id), { type: "text", ariaLabel: `${id}, as a time of day` });
    byId("from").placeholder = this.shownTime("0");
  }

  // The state has seconds from the start, and the inputs may have times of day.
  shownTime(text) {
    const { clock, duration } = this.profile;
    return clock && text ? clock.text(clamp(Math.round(1000 * text) || 0, 0, duration)) : text;
  }

  typedSeconds(id, text) {
    const { clock } = this.profile;
    if (!clock) return text;
    const time = clock.parse(text, id === "to" ? 1000 * this.state.from + 1 : 0);
    return time === undefined ? "" : String(time / 1000);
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
    const visible = tracks.filter((track) => !process || track.groups.includes(process));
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
    const isChosen = (track) => (!process || track.groups.includes(process)) && (!threads || lanes.includes(track.lane));
    const chosen = now.tracks.filter(isChosen);
    const nameOf = (track) => (this.pooled ? track.pool : track.thread);
    const programOf = (track) => (/^\d/.test(process) ? track.process : `${track.unit} ${track.container}`.trim());
    const [names, programs] = [new Set(chosen.map(nameOf)), new Set(chosen.map(programOf))];
    const isAlike = (track) =>
      (!process || !track.process || programs.has(programOf(track))) && (!threads || names.has(nameOf(track)));
    return (track, side = now) =>
      (side === now ? isChosen(track) : isAlike(track)) &&
      (!role || roles[track.role] === role) && (!activity || track.waiting === (activity === "waiting"));
  }

  // Call before `filter`.
  arrange(pooled, process) {
    if (this.lanes && pooled === this.pooled && process === this.process) return;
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
    byId("from").value = this.shownTime(state.from);
    byId("to").value = this.shownTime(state.to);
    byId("to").placeholder = this.shownTime(String(this.profile.duration / 1000));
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
    byId("axis").replaceChildren(...axisLabels(span, width, profile.clock));
    this.drawGaps();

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

  drawGaps() {
    const [from, to] = this.span;
    const place = (time) => `${100 * clamp((time - from) / (to - from), 0, 1)}%`;
    const gaps = this.profile.now.info.gaps.filter(([first, last]) => last > from && first < to);
    byId("gaps").replaceChildren(...gaps.map(([first, last]) => element("span", { style: `left: ${place(first)}; right: calc(100% - ${place(last)})` })));
  }

  drawCompilations(columns) {
    const { compilations, styles } = this.profile;
    const pids = new Set(this.lanes.flatMap((lane) => lane.members.map((track) => track.pid)));
    const dated = compilations.filter(({ since, pid }) => since >= 0 && (!this.process || pids.has(pid)));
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
      [byId("from").value, byId("to").value] = texts(rangeTo(event)).map((text) => this.shownTime(text));
    };
    timeline.onpointerup = timeline.onpointercancel = (event) => {
      timeline.onpointermove = timeline.onpointerup = timeline.onpointercancel = null;
      const [first, last] = texts(rangeTo(event));
      this.update(event.type === "pointerup" ? { from: first, to: last } : {});
    };
  }
}

