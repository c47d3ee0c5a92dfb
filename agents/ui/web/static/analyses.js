// Asks the server for a first look at every position of the line, and for ever deeper ones at the
// position on the board.

import { ask } from "./api.js";
import { moveText } from "./rules.js";

const DEEPER = 4; // times the effort
const LONGEST_BEFORE_DEEPER_MS = 3000; // on a slow machine or network, the next would take too long
const SETTLING_MS = 400; // a position that is only stepped through is not deepened

export class Analyses {
  #known = new Map(); // from moves to {analysis, effort, isFinal}
  #busy = { first: false, deeper: false };
  #deepened = null;

  constructor(maxEffort, onNews, onFailure) {
    Object.assign(this, { maxEffort, onNews, onFailure });
  }

  of = (moves) => this.#known.get(moveText(moves))?.analysis;

  isDeepening = (moves) => this.#deepened === moveText(moves) && !this.#known.get(this.#deepened)?.isFinal;

  // `positions` are lists of moves, the most urgent first.
  want(positions, deepened) {
    this.#deepened = deepened && moveText(deepened);
    const missing = positions.map((moves) => moveText(moves)).find((key) => !this.#known.has(key));
    if (missing !== undefined) this.#run("first", () => this.#fetch(missing, 1).catch(this.onFailure));
    if (this.#known.get(this.#deepened)?.isFinal === false) this.#run("deeper", () => this.#deepen(this.#deepened));
  }

  async #run(kind, job) {
    if (this.#busy[kind]) return;
    this.#busy[kind] = true;
    await job();
    this.#busy[kind] = false;
    this.onNews();
  }

  async #deepen(key) {
    const known = this.#known.get(key);
    if (known.effort === 1) await new Promise((resolve) => setTimeout(resolve, SETTLING_MS));
    // If it fails, what is shown is still good.
    if (key === this.#deepened) await this.#fetch(key, known.effort * DEEPER).catch(() => (known.isFinal = true));
  }

  async #fetch(moves, effort) {
    const start = performance.now();
    const analysis = await ask("analyse", { moves, effort });
    const isSlow = effort > 1 && performance.now() - start > LONGEST_BEFORE_DEEPER_MS;
    const isSettled = analysis.proved && (!analysis.value || !analysis.pegs.length || Boolean(analysis.length?.exact));
    this.#known.set(moves, { analysis, effort, isFinal: isSettled || isSlow || effort * DEEPER > this.maxEffort });
  }
}
