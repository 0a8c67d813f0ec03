// A function's hot lines and compiled versions, from what listing.c embeds.

const LISTING_TIERS = ["", "interpreter", "baseline", "mid-tier", "optimized"];
const LINES_SHOWN = 40;
const VERSIONS_SHOWN = 30;

class Listings {
  constructor({ names, files, locations, versions, cut }) {
    Object.assign(this, { names, files, cut });
    this.versions = new Map(versions.map((version) => [version.id, { ...version, places: [] }]));
    this.hasProcesses = new Set(versions.map(({ pid }) => pid).filter(Boolean)).size > 1;
    this.placesOf = new Map();
    this.opened = new Map();
    for (const [id, version, offset, ...numbers] of locations) {
      const place = { id, version: this.versions.get(version), offset, frames: [] };
      for (let i = 0; i < numbers.length; i += 3) {
        place.frames.push({ name: names[numbers[i]], file: files[numbers[i + 1]], line: numbers[i + 2] });
      }
      place.version?.places.push(place);
      for (const name of new Set(place.frames.map((frame) => frame.name))) {
        if (!this.placesOf.has(name)) this.placesOf.set(name, []);
        this.placesOf.get(name).push(place);
      }
    }
  }

  // Fills `parent` for the function of that name. `weights` describes the chosen samples:
  //   self    by location, the weight of those that end there
  //   totals  (groupOf, count, anywhere) => by group, the weight of those with a location of that group;
  //           unless `anywhere`, only the function's own locations are looked at, which is quicker
  //   whole   their weight in all
  //   text    (weight) => that weight for people
  show(parent, name, weights) {
    if (name !== this.name) this.opened.clear();
    Object.assign(this, { name, weights });
    const places = this.placesOf.get(name) ?? [];
    const parts = [...this.hotLines(places), ...this.compiledVersions(places)];
    if (!parts.length) parts.push(listingNote("No lines or instructions are known for these samples."));
    if (this.cut) parts.push(listingNote("The profile is large, so its coldest lines are left out."));
    parent.replaceChildren(...parts);
  }

  // Groups places by a key, and weighs each group. Those without samples are dropped.
  weigh(places, keyOf, anywhere = false) {
    const groups = new Map();
    const groupOf = new Int32Array(this.weights.self.length).fill(-1);
    for (const place of places) {
      const key = keyOf(place);
      if (key === undefined) continue;
      if (!groups.has(key)) groups.set(key, { key, index: groups.size, place, self: 0 });
      const group = groups.get(key);
      groupOf[place.id] = group.index;
      if (anywhere || place.frames[0].name === this.name) group.self += this.weights.self[place.id];
    }
    const totals = groups.size ? this.weights.totals(groupOf, groups.size, anywhere) : [];
    return [...groups.values()]
      .map((group) => ({ ...group, total: totals[group.index] }))
      .filter((group) => group.total > 0)
      .sort((a, b) => b.total - a.total);
  }

  weightCells(group, heaviest) {
    return [group?.self, group?.total].map((weight) => {
      const cell = element("td", { className: "listing-weight" });
      if (!weight) return cell;
      cell.style.setProperty("--share", `${(100 * weight) / heaviest}%`);
      return Object.assign(cell, { title: this.weights.text(weight), textContent: percent(weight / this.weights.whole) });
    });
  }

  hotLines(places) {
    const frameOf = (place) => place.frames.find((frame) => frame.name === this.name);
    const keyOf = ({ file, line }) => file && `${line} ${file.name}`;
    const all = this.weigh(places, (place) => keyOf(frameOf(place)));
    const byFile = new Map();
    for (const group of all.slice(0, LINES_SHOWN)) {
      const { file } = frameOf(group.place);
      byFile.set(file, byFile.get(file) ?? new Set());
      for (let line = frameOf(group.place).line, near = line - 2; near <= line + 2; near++) {
        if (near === line || near in file.lines) byFile.get(file).add(near);
      }
    }
    const byKey = new Map(all.map((group) => [group.key, group]));
    const parts = [...byFile].flatMap(([file, numbers]) => {
      const lines = [...numbers].sort((a, b) => a - b);
      const indent = Math.min(...lines.map((line) => file.lines[line]?.search(/\S/)).filter((column) => column >= 0));
      const rows = lines.map((line, i) => {
        const group = byKey.get(keyOf({ file, line }));
        const cells = [listingCell("number", line), listingCell("code", file.lines[line]?.slice(indent) ?? "")];
        return listingRow(group, i > 0 && line > lines[i - 1] + 1, ...this.weightCells(group, all[0].total), ...cells);
      });
      const hottestRow = rows[lines.indexOf(frameOf(all.find(({ place }) => frameOf(place).file === file).place).line)];
      const isQuoted = lines.some((line) => line in file.lines);
      const changed = isQuoted ? "is newer than the code that ran, so its lines may have moved" : "has changed since it ran";
      const remark = file.changed ? changed : isQuoted ? "" : "is not in this page; see --source-path";
      return [listingNote(element("code", {}, file.name), ` ${remark}`), listingTable(["Line", "Source"], rows, hottestRow)];
    });
    return parts.length ? [element("h3", { className: "listing-heading" }, "Hot lines"), ...parts] : [];
  }

  compiledVersions(places) {
    const groups = this.weigh(places, (place) => place.version);
    const firstListed = groups.find((group) => group.key.rows);
    const parts = groups.slice(0, VERSIONS_SHOWN).map((group) => this.versionDetails(group, group === firstListed));
    if (groups.length > VERSIONS_SHOWN) parts.push(listingNote(`And ${groups.length - VERSIONS_SHOWN} colder ones.`));
    return parts.length ? [element("h3", { className: "listing-heading" }, "Machine code"), ...parts] : [];
  }

  versionDetails({ key: version, total }, opensAtFirst) {
    const holder = this.names[version.name];
    const facts = [
      holder !== this.name && version.places.some(({ frames }) => frames.at(-1).name !== this.name) && `inlined into ${shortened(holder, 50)}`,
      LISTING_TIERS[version.tier],
      version.osr && "entered in a loop",
      version.since && `compiled at ${(version.since / 1e9).toFixed(2)}\u00a0s`,
      `${version.size}\u00a0bytes`,
      this.hasProcesses && version.pid && `process ${version.pid}`,
    ];
    const share = element("b", {}, percent(total / this.weights.whole));
    const summary = element("summary", {}, share, ` ${facts.filter(Boolean).join(" · ")}`);
    const details = element("details", { className: "listing-version" }, summary);
    const fill = () => details.open && details.children.length === 1 && details.append(this.instructions(version));
    details.open = this.opened.get(version) ?? opensAtFirst;
    summary.onclick = () => this.opened.set(version, !details.open);
    details.ontoggle = fill;
    fill();
    return details;
  }

  instructions(version) {
    if (!version.rows) return listingNote("Its instructions are not in this page.");
    const rowAt = new Map();
    const listed = [...version.rows.matchAll(/(\d+) (\d+) (.*)/g)].map(([, offset, size, text]) => [+offset, +size, text]);
    for (const row of listed) for (let i = 0; i < row[1]; i++) rowAt.set(row[0] + i, row);
    const groups = this.weigh(version.places, (place) => rowAt.get(place.offset), true);
    const byRow = new Map(groups.map((group) => [group.key, group]));
    const holdsName = (group) => group?.place.frames.some((frame) => frame.name === this.name);
    const hottest = groups.find(holdsName);
    const placeAt = new Map(version.places.map((place) => [rowAt.get(place.offset), place]));
    let end = 0;
    let lastNote;
    let hottestRow;
    const rows = listed.map((row) => {
      const [offset, size, text] = row;
      const group = byRow.get(row);
      const cells = [listingCell("number", `+${offset.toString(16)}`), listingCell("code", withOffsets(text, version))];
      const place = group?.place ?? placeAt.get(row);
      const note = place && placeNote(place.frames, this.name);
      if (note?.textContent && (group || note.textContent !== lastNote)) cells[1].append(note);
      lastNote = note?.textContent;
      const made = listingRow(holdsName(group), offset > end, ...this.weightCells(group, groups[0]?.total), ...cells);
      end = offset + size;
      if (group && group === hottest) hottestRow = made;
      return made;
    });
    return listingTable(["Offset", "Instruction, with its line and inlined calls"], rows, hottestRow);
  }
}

// A branch within the version names the row that it leads to.
function withOffsets(text, { address, size }) {
  return text.replace(/(?<=^\S+ (?:.*, #)?#?)0x[0-9a-f]+$/, (target) => {
    const offset = BigInt(target) - BigInt(address);
    return /^(j|b|[ct]b|call|loop)/.test(text) && offset >= 0 && offset < size ? `+${offset.toString(16)}` : target;
  });
}

// The line of the function of that name, each callee that is inlined there, and the last one's text.
function placeNote(frames, name) {
  const own = frames.findLastIndex((frame) => frame.name === name);
  const steps = frames.slice(0, own < 0 ? frames.length : own + 1).map((frame) => {
    if (frame.name === name) return frame.file && `line ${frame.line}`;
    return shortened(frame.name, 40) + (frame.file ? `:${frame.line}` : "");
  });
  const source = element("code", {}, frames[0].file?.lines[frames[0].line]?.trim() ?? "");
  return element("div", { className: "listing-place" }, steps.reverse().filter(Boolean).join(" › "), source);
}

function listingCell(kind, text) {
  return element("td", { className: `listing-${kind}` }, `${text}`);
}

function listingRow(isHot, followsGap, ...cells) {
  return element("tr", { className: `${isHot ? "listing-hot" : ""} ${followsGap ? "listing-gap" : ""}` }, ...cells);
}

function listingTable(headings, rows, hottestRow) {
  const head = element("tr", {}, ...["Self", "Total", ...headings].map((text) => element("th", {}, text)));
  const body = element("tbody", {});
  for (const row of rows) body.append(row);
  const table = element("div", { className: "listing-table", tabIndex: 0 }, element("table", {}, element("thead", {}, head), body));
  requestAnimationFrame(() => (table.scrollTop = (hottestRow?.offsetTop ?? 0) - table.clientHeight / 2));
  return table;
}

function listingNote(...parts) {
  return element("p", { className: "listing-note" }, ...parts);
}
