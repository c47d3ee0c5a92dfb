// The review of a line, which stays while the user tries other moves.

import { byId, classes, html, redraw } from "./dom.js";
import { isSameLine, pegName, startsWith } from "./rules.js";
import { chanceText } from "./words.js";

// Until a review has finished once, its list changes too much to be read.
const listed = (review) => (review?.hasFinished ? review.mistakes : []);

// Those of a review's mistakes that were made in the table's line too.
export function mistakesOn({ line, reviewed }, review) {
  return listed(review).filter(({ ply }) => startsWith(line, reviewed.moves.slice(0, ply + 1)));
}

function noteOn(review, failure) {
  return failure && review?.steps !== 0 ? `The review is held up: ${failure}` : review?.note ?? "Reviewing…";
}

// `reviewed` is the line's record, or null to show no review.
export function drawReview({ table, titleIn }, { reviewed, review, failure }, onPosition) {
  const entry = ({ ply, peg, best, before, after, proved, verdict }) => {
    const { moves, players } = reviewed;
    const change = [before, after].map((value, index) => chanceText({ value, proved: proved[index] })).join(" → ");
    const move = `${ply + 1}. ${pegName(peg)} by ${titleIn(players, ply % 2)} ${verdict}`.trim();
    const attributes = {
      class: classes({ losing: verdict }),
      "aria-pressed": String(isSameLine(table.moves, moves.slice(0, ply))),
      onclick: () => onPosition(moves, ply),
    };
    return html("button", attributes, `${move}: ${change}. Best was ${pegName(best)}`);
  };
  byId("findings").hidden = !reviewed;
  byId("review-note").textContent = reviewed ? noteOn(review, failure) : "";
  byId("progress").hidden = Boolean(review?.hasFinished);
  byId("progress").value = review?.mostSteps ? 1 - review.steps / review.mostSteps : 0;
  redraw(byId("mistakes"), listed(review).map(entry));
}
