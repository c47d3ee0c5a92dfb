// Game records: the list of those that are open, and the files that they come from and go to.

import { ask } from "./api.js";
import { byId, html } from "./dom.js";
import { COLOURS, boardAfter, isSameLine, moveText } from "./rules.js";
import { shortName } from "./words.js";

const STORE = "records";

export class Records {
  constructor(setup) {
    this.setup = setup;
    let opened = null;
    try {
      opened = JSON.parse(sessionStorage.getItem(STORE));
    } catch {} // storage is turned off
    // A server that was started again with other records shows those.
    this.#list(opened?.over === this.#served ? opened.records : setup.records);
  }

  get #served() {
    return JSON.stringify([this.setup.records.length, this.setup.records[0]]);
  }

  async open(file) {
    const { maxFileBytes } = this.setup;
    if (file.size > maxFileBytes) throw new Error(`A file may hold ${maxFileBytes / 1e6} MB at most.`);
    this.#list(await ask("records", file));
    try {
      sessionStorage.removeItem(STORE);
      sessionStorage.setItem(STORE, JSON.stringify({ records: this.all, over: this.#served }));
    } catch {} // if they do not fit, a reload still keeps the game on the board
  }

  #list(records) {
    const entry = ({ players, moves, winner, forfeit, red_starts }, index) => {
      const result = ["1–0", "0–1"][winner] ?? (boardAfter(moves, this.setup.lines).isOver ? "a tie" : "unfinished");
      const [first, second] = players.map((name, player) => `${shortName(name, players)} (${COLOURS[player ^ red_starts]})`);
      const text = `${index + 1}. ${first} v ${second}: ${result}${forfeit ? " by forfeit" : ""}`;
      return html("option", { value: index }, text);
    };
    this.all = records;
    byId("records").replaceChildren(html("option", { value: -1, hidden: "", disabled: "" }, "Choose a recorded game"));
    for (const option of records.map(entry)) byId("records").append(option);
    byId("records").hidden = !records.length;
  }

  study(index, session) {
    session.study({ ...this.all[index], redStarts: Boolean(this.all[index].red_starts) }, index);
  }

  // Selects the game's record, unless the list has changed since it was chosen.
  draw(series) {
    const listed = this.all[series.index];
    const isListed = listed && String(listed.players) === String(series.players) && isSameLine(listed.moves, series.game.moves);
    const index = isListed ? series.index : -1;
    if (byId("records").value !== String(index)) byId("records").value = index;
  }
}

export async function save(games) {
  const records = await ask("export", games.map(({ moves, redStarts, ...rest }) => ({ ...rest, moves: moveText(moves), red_starts: redStarts })));
  const file = new Blob(records.map((record) => `${JSON.stringify(record)}\n`), { type: "application/jsonl" });
  const href = URL.createObjectURL(file);
  html("a", { href, download: "games.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
