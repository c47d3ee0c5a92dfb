// The server's review of a line. It is asked for once, and stays while the user tries other moves.

import { ask } from "./api.js";
import { byId, classes, html, redraw } from "./dom.js";
import { isSameLine, moveText, pegName, startsWith } from "./rules.js";
import { chanceText } from "./words.js";

export class Review {
  summary = "Reviewing…";
  mistakes = [];
  hasFailed = false;

  constructor(table) {
    Object.assign(this, { table, record: table.record, games: table.series.games.length });
  }

  async fetch() {
    const { moves, opening } = this.record;
    try {
      Object.assign(this, await ask("review", { moves: moveText(moves), opening }));
    } catch (failure) {
      Object.assign(this, { summary: `The review failed: ${failure.message}`, hasFailed: true });
    }
  }

  // Whether its line is still on this table, played or tried as it was.
  belongsTo(table) {
    const { moves, players } = this.record;
    const lines = players ? [table.series.game.moves] : [table.series.game.moves, ...table.branches];
    return table === this.table && table.series.games.length === this.games && lines.some((line) => startsWith(line, moves));
  }

  covers = (line) => !this.hasFailed && isSameLine(this.record.moves, line);

  // Those of its mistakes that were made in this line too.
  mistakesIn = (line) => this.mistakes.filter(({ ply }) => startsWith(line, this.record.moves.slice(0, ply + 1)));
}

export function drawReview(review, { table, titleIn }, onPosition) {
  const entry = ({ ply, peg, best, before, after, proved, verdict }) => {
    const { moves, players } = review.record;
    const change = [before, after].map((value, index) => chanceText({ value, proved: proved[index] })).join(" → ");
    const move = `${ply + 1}. ${pegName(peg)} by ${titleIn(players, ply % 2)} ${verdict}`.trim();
    const attributes = {
      class: classes({ losing: verdict }),
      "aria-pressed": String(isSameLine(table.moves, moves.slice(0, ply))),
      onclick: () => onPosition(moves, ply),
    };
    return html("button", attributes, `${move}: ${change}. Best was ${pegName(best)}`);
  };
  byId("findings").hidden = !review;
  byId("review-note").textContent = review?.summary ?? "";
  redraw(byId("mistakes"), (review?.mistakes ?? []).map(entry));
}
