// The server keeps one analysis of each position. This sets it to work: a first look at every
// position of the line, ever deeper ones at the position on the board, and the steps of a review.
//
// After each job it reads all the figures again in one answer, so the board, the graph and the
// review cannot differ.

import { ask } from "./api.js";
import { sleep } from "./dom.js";
import { moveText } from "./rules.js";

const DEEPER = 4; // times the effort
const LONGEST_BEFORE_DEEPER_MS = 3000; // on a slow machine or network, the next would take too long
const SETTLING_MS = 400; // a position that is only stepped through is not deepened
const RETRY_MS = 5000;

const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);
// The graph and the review do without the best line, which takes long.
const isWhole = (analysis) => Boolean(analysis) && (analysis.line.length > 0 || !analysis.pegs.length);
const isSettled = ({ proved, value, pegs, length }) => proved && (!value || !pegs.length || Boolean(length?.exact));

export class Analyses {
  #known = new Map(); // from moves to an analysis
  #stopped = new Map(); // from moves to the reason that the position is deepened no further
  #view = null; // {moves, reviewed}: what the page shows
  #answered = null; // the view that the last answer was about
  #review = null;
  #deepened = null;
  #busy = new Set();
  #reading = Promise.resolve();
  failures = {}; // for each kind of job, why the last one failed

  constructor(maxEffort, onNews) {
    Object.assign(this, { maxEffort, onNews });
  }

  of = (moves) => this.#known.get(moveText(moves)) ?? undefined;

  // {note, mistakes, steps, mostSteps, hasFinished}, or null until the server has answered.
  get review() {
    return isSame(this.#answered?.reviewed, this.#view?.reviewed) ? this.#review : null;
  }

  // A sentence about the deeper search of the position on the board.
  get depthNote() {
    return this.#canDeepen(this.#deepened) ? "Looking deeper…" : this.#stopped.get(this.#deepened) ?? "";
  }

  #canDeepen(moves) {
    const analysis = this.#known.get(moves);
    if (!analysis || this.#stopped.has(moves)) return false;
    return !isSettled(analysis) && analysis.effort * DEEPER <= this.maxEffort;
  }

  // `shown` is {line, ply, deepens, reviewed}, or null if the page shows no analysis.
  want(shown) {
    if (!shown) return void (this.#view = this.#deepened = null);
    const { line, ply, deepens, reviewed } = shown;
    const [here, ...positions] = [ply, ...line.keys(), line.length].map((count) => moveText(line.slice(0, count)));
    this.#view = { moves: moveText(line), reviewed: reviewed && { moves: moveText(reviewed.moves), opening: reviewed.opening } };
    this.#deepened = deepens ? here : null;
    if (!isSame(this.#view, this.#answered)) return void this.#run("read", () => {});

    // A review takes the first looks itself. They start at the end, which helps with what is before.
    const isReviewing = this.review?.steps > 0;
    const missing = isReviewing ? undefined : positions.findLast((moves) => !this.#known.get(moves));
    if (!isWhole(this.#known.get(here))) this.#run("first", () => ask("analyse", { moves: here }));
    else if (missing !== undefined) this.#run("first", () => ask("analyse", { moves: missing, line: false }));
    if (isReviewing) this.#run("review", () => ask("review-step", this.#view.reviewed));
    else if (this.#canDeepen(this.#deepened)) this.#run("deeper", () => this.#deepen(here));
  }

  // One job of each kind at a time. A failure holds up nothing else, and the job is tried again.
  async #run(kind, job) {
    if (this.#busy.has(kind)) return;
    this.#busy.add(kind);
    try {
      await job();
      await this.#read();
      delete this.failures[kind];
    } catch (failure) {
      this.failures[kind] = failure.message;
      this.onNews();
      await sleep(RETRY_MS);
    }
    this.#busy.delete(kind);
    this.onNews();
  }

  async #deepen(moves) {
    const { effort } = this.#known.get(moves);
    if (effort === 1) await sleep(SETTLING_MS);
    if (moves !== this.#deepened) return;
    const start = performance.now();
    try {
      await ask("analyse", { moves, effort: effort * DEEPER });
      if (performance.now() - start > LONGEST_BEFORE_DEEPER_MS) this.#stopped.set(moves, "");
    } catch (failure) {
      this.#stopped.set(moves, `The deeper search stopped: ${failure.message}`);
    }
  }

  // One at a time, so that no answer is overwritten by an older one.
  #read() {
    const read = async (view) => view && this.#take(view, await ask("known", view));
    return (this.#reading = this.#reading.catch(() => {}).then(() => read(this.#view)));
  }

  #take(view, { analyses, review }) {
    for (const [moves, analysis] of Object.entries(analyses)) {
      this.#known.set(moves, analysis);
      if (!analysis) this.#stopped.delete(moves);
    }
    const earlier = isSame(view.reviewed, this.#answered?.reviewed) ? this.#review : null;
    this.#answered = view;
    delete this.failures.read;
    this.#review = review && {
      ...review,
      mostSteps: Math.max(review.steps, earlier?.mostSteps ?? 0),
      hasFinished: !review.steps || Boolean(earlier?.hasFinished),
    };
  }
}
