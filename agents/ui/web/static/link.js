// Keeps the session in the URL, and in the tab's storage together with the shelf.
//
// A table that loses something gets a new stamp, and the history a new entry. The browser's Back
// then brings back the tables whose stamps differ, and leaves the others alone.

import { Reader, VERSION, fieldsOf } from "./fields.js";
import { isPlainLink, upgrade } from "./plain-link.js";
import { MODES } from "./session.js";
import { restore, store } from "./storage.js";

const RETRY_MS = 1000;

const stampsFor = (modes) => Object.fromEntries(modes.map((mode) => [mode, Math.random()]));

// `problem` is a sentence for the user, or null.
async function readAddress(setup) {
  const fields = new URLSearchParams(location.hash.slice(1));
  const isReadable = !location.hash || fields.get("v") === VERSION || isPlainLink(fields);
  const reader = new Reader(isReadable ? fields : new URLSearchParams(), setup);
  if (isPlainLink(fields)) await upgrade(reader);
  const linked = await reader.session();
  const damage = reader.damaged.size ? `Part of this link is damaged (${[...reader.damaged].join(", ")}). The rest is shown.` : null;
  const problem = isReadable ? damage : "This link cannot be read. A link to a position ends like #moves=a1d4d1.";
  return { linked, problem };
}

export class Link {
  #hash = null; // of the session as it was last read or written
  #stamps = stampsFor(MODES);
  #needsNewEntry = false;
  #retry;

  // Gives a new session what this tab had before the page was loaded.
  async resume(session) {
    this.#stamps = (await restore(session)) ?? this.#stamps;
    session.shelve();
  }

  // Shows what the address holds. Returns a sentence about any damage to it, or null.
  async read(session) {
    clearTimeout(this.#retry);
    const stamps = history.state?.stamps; // only an entry that this page wrote has them
    const { linked, problem } = await readAddress(session.setup);
    for (const mode of MODES) {
      const table = linked.tables[mode];
      // A link leaves alone the modes that it says nothing of. The bare address starts afresh.
      const isLinked = !table.isBlank || mode === linked.shown || !location.hash;
      if (session.tables[mode].isBlank || (!stamps && isLinked)) session.tables[mode] = table;
      else if (stamps && stamps[mode] !== this.#stamps[mode] && !table.isBlank) session.bringBack({ mode, table });
    }
    session.lookLike(linked);
    const lost = session.shelve();
    this.#stamps = stamps ?? { ...this.#stamps, ...stampsFor(lost) };
    // A damaged link stays as it is, in the address bar and then in the history.
    this.#needsNewEntry = problem !== null;
    this.#hash = problem ? `#${fieldsOf(session)}` : null;
    return problem;
  }

  // `lost` has the modes whose tables have just lost something.
  write(session, lost = []) {
    clearTimeout(this.#retry);
    this.#stamps = { ...this.#stamps, ...stampsFor(lost) };
    this.#needsNewEntry ||= lost.length > 0;
    store(session, this.#stamps);
    const hash = `#${fieldsOf(session)}`;
    if (hash === this.#hash) return;
    try {
      history[this.#needsNewEntry ? "pushState" : "replaceState"]({ stamps: this.#stamps }, "", hash);
    } catch {}
    // Browsers refuse after many changes in a row, as from a held key: some throw, and some do not.
    if (location.hash === hash) [this.#hash, this.#needsNewEntry] = [hash, false];
    else this.#retry = setTimeout(() => this.write(session), RETRY_MS);
  }
}
