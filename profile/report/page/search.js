// Finds names. A regular expression can take for ever, so it runs in a worker, which can be stopped.

const SLOW_SEARCH_MS = 500;

function matchNames(names, pattern) {
  return Uint8Array.from(names, (name) => pattern.test(name));
}

// Browsers backtrack, which takes exponential time on a repeated group, as in (\w+\.?)+Map$. This follows
// all ways at once: each part maps the places where it may begin to those where it may end.
// Back references and lookarounds are left to the browser.
function withoutBacktracking(pattern) {
  if (!/\)[*+{]/.test(pattern.source) || /\\[\dkc]|\(\?(?!:)/.test(pattern.source)) return pattern;
  const tokens = pattern.source.match(/\\(?:x\w\w|u\w{4}|.)|\[(?:\\.|[^\]])*\]|\((?:\?:)?|(?:[*+?]|\{\d+,?\d*\})\??|./g);
  const atom = (token) => {
    const sticky = new RegExp(token, `${pattern.flags}y`);
    return (name, places) => {
      const ends = [];
      for (sticky.lastIndex of places) if (sticky.test(name)) ends.push(sticky.lastIndex);
      return ends;
    };
  };
  const repeated = (part, least, most) => (name, places) => {
    for (let i = 0; i < least && places.length; i++) places = part(name, places);
    const ends = new Set(places);
    for (let i = least; i < most && places.length; i++) places = part(name, places).filter((end) => !ends.has(end) && ends.add(end));
    return [...ends];
  };
  // Reads up to the group's end.
  const group = () => {
    const choices = [[]];
    for (let token; (token = tokens.shift()) && token !== ")"; ) {
      const parts = choices.at(-1);
      const count = ({ "*": "{0,}", "+": "{1,}", "?": "{0,1}" }[token[0]] ?? token).match(/^\{(\d+)(?:,(\d*))?/);
      if (token === "|") choices.push([]);
      else if (count) parts.push(repeated(parts.pop(), Number(count[1]), Number((count[2] ?? count[1]) || Infinity)));
      else parts.push(token[0] === "(" ? group() : atom(token));
    }
    return (name, places) => [...new Set(choices.flatMap((parts) => parts.reduce((from, part) => part(name, from), places)))];
  };
  const whole = group();
  return { test: (name) => whole(name, [...Array(name.length + 1).keys()]).length > 0 };
}

class Search {
  // `onResult` is called when a result comes later than the question.
  constructor(names, onResult) {
    Object.assign(this, { names, onResult });
    const source = `${matchNames}; ${withoutBacktracking};
      onmessage = ({ data: [names, pattern] }) => postMessage(matchNames(names, withoutBacktracking(pattern)));`;
    this.script = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  }

  // Gives { frames }, with a flag for each name, or a { message }, or neither without a text.
  find(text, isRegex) {
    const key = `${isRegex} ${text.trim()}`;
    if (key !== this.key) {
      this.stop();
      [this.key, this.result] = [key, this.start(text.trim(), isRegex)];
    }
    return this.result;
  }

  start(text, isRegex) {
    if (!text) return {};
    const letters = isRegex ? text.replace(/\\./g, "") : text;
    const flags = letters === letters.toLowerCase() ? "i" : "";
    if (!isRegex) return { frames: matchNames(this.names, new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), flags)) };
    let pattern;
    try {
      pattern = new RegExp(text, flags);
    } catch (error) {
      return { message: `Not a regular expression: ${error.message.split(": ").at(-1)}`, isProblem: true };
    }
    const tell = (result) => {
      clearTimeout(this.timer);
      this.result = result;
      this.onResult();
    };
    this.timer = setTimeout(tell, SLOW_SEARCH_MS, { message: "Searching… This expression is slow. Change it to stop.", isProblem: true });
    const worker = (this.worker = new Worker(this.script));
    worker.onmessage = ({ data }) => worker === this.worker && tell({ frames: data });
    worker.postMessage([this.names, pattern]);
    return { message: "Searching…" };
  }

  stop() {
    clearTimeout(this.timer);
    this.worker?.terminate();
    this.worker = null;
  }
}

