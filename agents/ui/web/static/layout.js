// On a narrow screen the stage holds the board, as the levels or as the arena, and the rest scrolls
// beneath it.

import { byId } from "./dom.js";

export function arrange() {
  const narrow = matchMedia("(max-width: 860px)"); // as in style.css
  const place = () => byId(narrow.matches ? "board" : "levels-card").append(byId("levels"));
  narrow.addEventListener("change", place);
  place();
  byId("view").addEventListener("click", () => {
    byId("view").textContent = document.body.classList.toggle("in-3d") ? "Levels" : "3D";
  });
}

// On a phone little of the side is in view, so the review goes to its top.
export function showReview() {
  const side = byId("side");
  side.scrollTop = byId("findings").offsetTop;
  if (side.scrollHeight <= side.clientHeight) byId("findings").scrollIntoView({ block: "nearest" });
}
