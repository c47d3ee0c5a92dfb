// Keeps the session in the URL. A game that takes another's place gets a new entry in the browser's
// history, so Back brings the old one back. The entry also keeps what "Bring back" needs.

import { Reader, VERSION, fieldsOf, fieldsOfTables } from "./fields.js";
import { isPlainLink, upgrade } from "./plain-link.js";

const RETRY_MS = 1000;
const STORE = "replaced";

// Chromium drops the state of an entry that changes during its reload, as when an agent moves.
function stateBeforeReload() {
  try {
    return performance.getEntriesByType("navigation")[0]?.type === "reload" ? sessionStorage.getItem(STORE) : null;
  } catch {
    return null; // storage is turned off
  }
}

export class Link {
  #hash = null; // of the session as it was last read or written
  #replacements = 0;
  #isDamaged = false; // if so it stays as it is, in the address bar and then in the history
  #retry;

  // `problem` is a sentence for the user, or null.
  async read(setup) {
    clearTimeout(this.#retry);
    const fields = new URLSearchParams(location.hash.slice(1));
    const isReadable = !location.hash || fields.get("v") === VERSION || isPlainLink(fields);
    const reader = new Reader(isReadable ? fields : new URLSearchParams(), setup);
    if (isPlainLink(fields)) await upgrade(reader);
    const session = await reader.session();
    const replaced = history.state?.replaced ?? (this.#hash === null ? stateBeforeReload() : null);
    session.replaced = await new Reader(new URLSearchParams(replaced ?? ""), setup).tables();

    const damage = reader.damaged.size ? `Part of this link is damaged (${[...reader.damaged].join(", ")}). The rest is shown.` : null;
    const problem = isReadable ? damage : "This link cannot be read. A link to a position ends like #moves=a1d4d1.";
    this.#isDamaged = problem !== null;
    this.#hash = this.#isDamaged ? `#${fieldsOf(session)}` : location.hash;
    this.#replacements = 0;
    return { session, problem };
  }

  write(session) {
    clearTimeout(this.#retry);
    const hash = `#${fieldsOf(session)}`;
    if (hash === this.#hash || this.#store(hash, session)) {
      [this.#hash, this.#replacements] = [hash, session.replacements];
    } else {
      this.#retry = setTimeout(() => this.write(session), RETRY_MS);
    }
  }

  // False if the browser refused. They all do after many changes in a row, as from a held key.
  #store(hash, { replaced, replacements }) {
    const state = { replaced: String(fieldsOfTables(replaced)) };
    try {
      if (replacements !== this.#replacements || this.#isDamaged) history.pushState(state, "", hash);
      else history.replaceState(state, "", hash);
      sessionStorage.setItem(STORE, state.replaced);
    } catch {} // some refuse by throwing, and others in silence
    const isStored = location.hash === hash;
    if (isStored) this.#isDamaged = false;
    return isStored;
  }
}
