// Everything that a reload must keep. It lives in the URL.

import { readMoves } from "./api.js";
import { moveText } from "./rules.js";

const MODES = ["play", "watch", "analyse"];
const MOST_BRANCHES = 12;
const startsWith = (line, start) => start.every((peg, ply) => line[ply] === peg);

export class Game {
  line = [];
  ply = 0; // how much of the line is on the board
  branches = []; // lines that were left by playing another move
  mode = "play";

  constructor({ agents, colour, first }) {
    const seat = { me: 0, opponent: 1, random: Math.round(Math.random()) }[first];
    const lastAgent = agents.length - 1;
    this.options = { opponent: 0, first: 0, second: lastAgent, colour: +(colour === "red"), seat, hints: 0 };
    this.highest = { opponent: lastAgent, first: lastAgent, second: lastAgent };
  }

  get moves() {
    return this.line.slice(0, this.ply);
  }

  goTo(ply) {
    this.ply = Math.min(this.line.length, Math.max(0, ply));
  }

  play(peg) {
    if (this.line[this.ply] !== peg) this.follow([...this.moves, peg]);
    this.ply++;
  }

  follow(line) {
    const others = [this.line, ...this.branches].filter((other) => !startsWith(line, other));
    this.branches = others.slice(0, MOST_BRANCHES);
    this.line = line;
  }

  load(line) {
    Object.assign(this, { line, ply: line.length, branches: [] });
  }

  save() {
    const fields = new URLSearchParams({ mode: this.mode, moves: moveText(this.line), ply: this.ply, ...this.options });
    for (const branch of this.branches) fields.append("branch", moveText(branch));
    if (location.hash !== `#${fields}`) history.replaceState(null, "", `#${fields}`);
  }

  async restore() {
    const fields = new URLSearchParams(location.hash.slice(1));
    const number = (name, highest, otherwise) => {
      const text = fields.get(name);
      return /^\d+$/.test(text) && Number(text) <= highest ? Number(text) : otherwise;
    };
    const texts = [fields.get("moves") ?? "", ...fields.getAll("branch").slice(0, MOST_BRANCHES)];
    [this.line, ...this.branches] = await Promise.all(texts.map(readMoves));
    this.ply = number("ply", this.line.length, this.line.length);
    if (MODES.includes(fields.get("mode"))) this.mode = fields.get("mode");
    for (const [name, value] of Object.entries(this.options)) {
      this.options[name] = number(name, this.highest[name] ?? 1, value);
    }
  }
}
