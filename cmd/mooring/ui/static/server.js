// What the page gets from `mooring ui`: a stream of the fleet, and answers to questions.

const TABLES = ["session", "feeds", "clusters", "profiles", "deliveries", "drift"];

/** A copy of the server's tables, each a Map of rows. The rows are defined in ../rows.go. */
export class Mirror {
  /** Whether the stream has broken off. */
  severed = false;
  /** Goes up whenever a cluster changes. */
  clusterVersion = 0;

  constructor(onChange) {
    this.#clear();
    const events = new EventSource("api/events");
    events.addEventListener("snapshot", ({ data }) => {
      this.#clear();
      this.#apply(data);
      onChange();
    });
    events.addEventListener("change", ({ data }) => {
      this.#apply(data);
      onChange();
    });
    events.addEventListener("error", () => {
      this.severed = true;
      onChange();
    });
  }

  /** Whether what is missing may yet arrive. */
  get loading() {
    return this.feeds.size === 0 || this.feedsIn("loading").length > 0;
  }

  /** Returns the feeds that are in a state, as { name, error }. */
  feedsIn(state) {
    return [...this.feeds].filter(([, feed]) => feed.state === state).map(([name, feed]) => ({ name, ...feed }));
  }

  #clear() {
    this.severed = false;
    for (const table of TABLES) this[table] = new Map();
  }

  #apply(json) {
    const changes = JSON.parse(json);
    if (changes.clusters) this.clusterVersion++;
    for (const table of TABLES) {
      for (const [key, row] of Object.entries(changes[table] ?? {})) {
        if (row === null) this[table].delete(key);
        else this[table].set(key, row);
      }
    }
  }
}

/** A question that is put again whenever its subject changes. */
export class Question {
  #path;
  #onAnswer;
  #asked = {};
  #answered = {};

  constructor(path, onAnswer) {
    this.#path = path;
    this.#onAnswer = onAnswer;
  }

  /** Returns the latest answer, as { value } or { error }, or undefined until there is one. */
  ask(parameters, version) {
    const url = `${this.#path}?${new URLSearchParams(parameters)}`;
    const asked = this.#asked;
    // A subject that keeps changing is asked about once at a time.
    if (url !== asked.url || (version !== asked.version && asked.done)) this.#fetch(url, version);
    return url === this.#answered.url ? this.#answered.answer : undefined;
  }

  /** The last answer, whatever its subject. */
  get previous() {
    return this.#answered.answer;
  }

  /** Has the next ask() go to the server. */
  forget() {
    this.#asked.controller?.abort();
    this.#asked = {};
    this.#answered = {};
  }

  async #fetch(url, version) {
    this.#asked.controller?.abort();
    const asked = (this.#asked = { url, version, controller: new AbortController() });
    const answer = await fetch(url, { signal: asked.controller.signal })
      .then((response) => response.json())
      .catch(() => ({ error: "mooring ui does not answer" }));
    if (asked !== this.#asked) return;
    asked.done = true;
    this.#answered = { url, answer };
    this.#onAnswer();
  }
}
