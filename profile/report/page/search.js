// Finds names. A regular expression can take for ever, so it runs in a worker, which can be stopped.

const SEARCH_SECONDS = 3;

function matchNames(names, pattern) {
  return Uint8Array.from(names, (name) => pattern.test(name));
}

class Search {
  // `onResult` is called when a result comes later than the question.
  constructor(names, onResult) {
    Object.assign(this, { names, onResult });
    const source = `${matchNames}; onmessage = ({ data }) => postMessage(matchNames(...data));`;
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
    const finish = (result) => {
      this.stop();
      this.result = result;
      this.onResult();
    };
    const message = "This expression takes too long. Take out the repetition inside a repetition.";
    this.timer = setTimeout(finish, 1000 * SEARCH_SECONDS, { message, isProblem: true });
    const worker = (this.worker = new Worker(this.script));
    worker.onmessage = ({ data }) => worker === this.worker && finish({ frames: data });
    worker.postMessage([this.names, pattern]);
    return { message: "Searching…" };
  }

  stop() {
    clearTimeout(this.timer);
    this.worker?.terminate();
    this.worker = null;
  }
}

