// Keeps the game in the URL. A game that takes another's place gets a new entry in the browser's
// history, so Back brings the old one back.

import { readMoves } from "./api.js";
import { Game } from "./game.js";
import { leadingMoves, moveText } from "./rules.js";
import { isFinished } from "./series.js";

const MODES = ["play", "watch", "analyse"];
const AGENT_OPTIONS = ["opponent", "first", "second"];
const RECORD_NUMBERS = ["index", "opening"];
const RETRY_MS = 1000;

const resultText = ({ moves, forfeit }) => moveText(moves) + (forfeit ? `:${forfeit}` : "");

function hashOf(game) {
  const { series, record, forfeit, options, settings } = game;
  const fields = new URLSearchParams({ mode: game.mode, moves: moveText(game.line), ply: game.ply });
  if (game.playedIn !== game.mode) fields.set("played-in", game.playedIn);
  for (const name of record?.players ?? []) fields.append("player", name);
  for (const name of RECORD_NUMBERS) if (record?.[name]) fields.set(`record-${name}`, record[name]);
  if (forfeit) fields.set("forfeit", resultText({ moves: forfeit.moves, forfeit: forfeit.reason }));
  for (const result of series.earlier) fields.append("game", resultText(result));
  if (series.hasScored) fields.set("result", resultText(series.current));
  for (const [name, value] of Object.entries(options)) {
    fields.set(name, value);
    if (settings[name] !== value) fields.set(`next-${name}`, settings[name]);
  }
  fields.set("hints", game.hints);
  for (const branch of game.branches) fields.append("branch", moveText(branch));
  return `#${fields}`;
}

// Reads what it can of a link, and lists the parts that are damaged.
class Reader {
  damaged = new Set();

  constructor(hash, setup) {
    this.fields = new URLSearchParams(hash.slice(1));
    this.setup = setup;
  }

  number(name, isValid, otherwise) {
    if (!this.fields.has(name)) return otherwise;
    const number = parseInt(this.fields.get(name), 10);
    if (number >= 0 && isValid(number)) return number;
    this.damaged.add(name);
    return otherwise;
  }

  mode = (name, otherwise) => MODES.find((mode) => this.fields.get(name)?.startsWith(mode)) ?? otherwise;

  option(prefix, name, otherwise) {
    const choices = AGENT_OPTIONS.includes(name) ? this.setup.agents.length : 2;
    const isValid = (n) => (name === "best-of" ? Number.isSafeInteger(n) && n % 2 === 1 : n < choices);
    return this.number(prefix + name, isValid, otherwise);
  }

  // A link that a person wrote may use any notation, and the server knows them all.
  async line(name, text) {
    const moves = leadingMoves(text.toLowerCase().replace(/[\s,]/g, ""), this.setup.lines);
    if (moveText(moves) === text) return moves;
    return readMoves(text).catch(() => {
      this.damaged.add(name);
      return moves;
    });
  }

  // A game whose end is damaged is read as unfinished. It keeps its place, which tells who started.
  results(name) {
    return this.fields.getAll(name).map((text) => {
      const [start, ...reason] = text.split(":");
      const moves = leadingMoves(start, this.setup.lines);
      const forfeit = (moveText(moves) === start && reason.join(":")) || null;
      if (!isFinished({ moves, forfeit }, this.setup.lines)) this.damaged.add(name);
      return { moves, forfeit };
    });
  }

  async game() {
    const { fields } = this;
    const game = new Game(this.setup);
    const mode = this.mode("mode", game.mode);
    // A link with moves and no series is one game, whatever this server starts with.
    if (fields.has("moves")) game.settings["best-of"] = 1;
    for (const [name, value] of Object.entries(game.settings)) game.settings[name] = this.option("", name, value);
    game.mode = this.mode("played-in", mode);
    game.clear();
    game.mode = mode;
    for (const [name, value] of Object.entries(game.options)) game.settings[name] = this.option("next-", name, value);
    game.hints = this.option("", "hints", 0);

    game.line = await this.line("moves", fields.get("moves") ?? "");
    game.goTo(this.number("ply", () => true, game.line.length));
    const branches = await Promise.all(fields.getAll("branch").map((text) => this.line("branch", text)));
    game.branches = branches.filter((line) => line.length);

    const players = fields.getAll("player");
    const numbers = RECORD_NUMBERS.map((name) => [name, this.number(`record-${name}`, Number.isSafeInteger, 0)]);
    if (players.length === 2) game.record = { players, ...Object.fromEntries(numbers) };
    const [forfeited] = this.results("forfeit");
    if (forfeited?.forfeit) game.forfeit = { moves: forfeited.moves, reason: forfeited.forfeit };
    game.series.earlier = this.results("game");
    game.series.current = this.results("result").find((result) => isFinished(result, this.setup.lines)) ?? null;
    return game;
  }
}

export class Link {
  #hash = null; // of the game as it was last read or written
  #replacements = 0;
  #isDamaged = false; // if so it stays as it is, in the address bar and then in the history
  #retry;

  async read(setup) {
    clearTimeout(this.#retry);
    const reader = new Reader(location.hash, setup);
    const game = await reader.game();
    this.#isDamaged = reader.damaged.size > 0;
    this.#hash = this.#isDamaged ? hashOf(game) : location.hash;
    this.#replacements = 0;
    return { game, damaged: [...reader.damaged] };
  }

  write(game) {
    clearTimeout(this.#retry);
    const hash = hashOf(game);
    if (hash === this.#hash || this.#store(hash, game.replacements !== this.#replacements)) {
      [this.#hash, this.#replacements] = [hash, game.replacements];
    } else {
      this.#retry = setTimeout(() => this.write(game), RETRY_MS);
    }
  }

  // False if the browser refused. They all do after many changes in a row, as from a held key.
  #store(hash, isReplaced) {
    try {
      if (isReplaced || this.#isDamaged) history.pushState({ isReplaced }, "", hash);
      else history.replaceState(history.state, "", hash);
    } catch {} // some refuse by throwing, and others in silence
    const isStored = location.hash === hash;
    if (isStored) this.#isDamaged = false;
    return isStored;
  }

  get canBringBack() {
    return Boolean(history.state?.isReplaced);
  }
}
