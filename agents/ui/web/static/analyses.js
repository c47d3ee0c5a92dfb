// Asks the server for a first look at every position of the line, and for ever deeper ones at the
// position on the board.

import { ask } from "./api.js";
import { sleep } from "./dom.js";
import { moveText, pegName } from "./rules.js";

const DEEPER = 4; // times the effort
const LONGEST_BEFORE_DEEPER_MS = 3000; // on a slow machine or network, the next would take too long
const SETTLING_MS = 400; // a position that is only stepped through is not deepened
const RETRY_MS = 5000;

export class Analyses {
  #known = new Map(); // from moves to {analysis, effort, isFinal}
  #busy = { first: false, deeper: false };
  #deepened = null;
  failure = null; // why the last first look failed, if it did

  constructor(maxEffort, onNews) {
    Object.assign(this, { maxEffort, onNews });
  }

  of = (moves) => this.#known.get(moveText(moves))?.analysis;

  isDeepening = (moves) => this.#deepened === moveText(moves) && !this.#known.get(this.#deepened)?.isFinal;

  // For a position that the server has proved since. It is asked for again when it is wanted.
  forgetEstimate = (moves) => this.#forget(moveText(moves));

  #forget(key) {
    if (!this.#known.get(key)?.analysis.proved) this.#known.delete(key);
  }

  // `positions` are lists of moves, the most urgent first.
  want(positions, deepened) {
    this.#deepened = deepened && moveText(deepened);
    const missing = positions.map((moves) => moveText(moves)).find((key) => !this.#known.has(key));
    if (missing !== undefined) this.#run("first", () => this.#look(missing));
    if (this.#known.get(this.#deepened)?.isFinal === false) this.#run("deeper", () => this.#deepen(this.#deepened));
  }

  async #run(kind, job) {
    if (this.#busy[kind]) return;
    this.#busy[kind] = true;
    await job();
    this.#busy[kind] = false;
    this.onNews();
  }

  // A failure holds up nothing but the analysis, which is tried again.
  async #look(key) {
    try {
      await this.#fetch(key, 1);
      this.failure = null;
    } catch (failure) {
      this.failure = failure.message;
      this.onNews();
      await sleep(RETRY_MS);
    }
  }

  async #deepen(key) {
    const known = this.#known.get(key);
    if (known.effort === 1) await sleep(SETTLING_MS);
    // If it fails, what is shown is still good.
    if (key === this.#deepened) await this.#fetch(key, known.effort * DEEPER).catch(() => (known.isFinal = true));
  }

  async #fetch(moves, effort) {
    const start = performance.now();
    const analysis = await ask("analyse", { moves, effort });
    const isSlow = effort > 1 && performance.now() - start > LONGEST_BEFORE_DEEPER_MS;
    const isSettled = analysis.proved && (!analysis.value || !analysis.pegs.length || Boolean(analysis.length?.exact));
    this.#known.set(moves, { analysis, effort, isFinal: isSettled || isSlow || effort * DEEPER > this.maxEffort });
    // A proof carries over to the positions after, and a proved loss to the one before.
    for (const { peg, proved } of analysis.pegs) if (proved) this.#forget(moves + pegName(peg));
    if (analysis.proved && analysis.value < 0) this.#forget(moves.slice(0, -2));
  }
}
