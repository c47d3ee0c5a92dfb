// Nothing is thrown away. The shelf sees the tables after every change, and keeps the earlier copy
// of any that has lost a game, a move or a branch, whatever the cause.

const WHOSE = { play: "Your", watch: "The watched", analyse: "The analysed" };

function newsOf(mode, before, after) {
  const { series } = before;
  const isSameSeries = series.hasBegun === after.series.hasBegun && after.series.holds(series);
  if (isSameSeries && !after.isBlank) return "A tried line was removed.";
  if (!series.hasBegun) return "Your moves were put away.";
  if (mode === "play" && !after.isBlank && series.holds(after.series)) return "Moves were taken back.";
  return `${WHOSE[mode]} ${series.bestOf > 1 ? "series" : "game"} was put away.`;
}

export class Shelf {
  #seen = {};

  // Each entry is {mode, table, news}, the latest first. `news` is null once it is dismissed.
  constructor(entries = []) {
    this.entries = entries;
  }

  // Returns the modes whose tables have lost something since the last call.
  watch(tables) {
    const lost = Object.keys(this.#seen).filter((mode) => !tables[mode].holds(this.#seen[mode]));
    for (const mode of lost) this.#add(mode, this.#seen[mode], tables[mode]);
    this.entries = this.entries.filter(({ mode, table }) => !tables[mode].holds(table));
    for (const [mode, table] of Object.entries(tables)) this.#seen[mode] = table.copy();
    return lost;
  }

  #add(mode, before, after) {
    const isTheSame = (entry) => entry.mode === mode && entry.table.holds(before) && before.holds(entry.table);
    const others = this.entries.filter((entry) => !isTheSame(entry));
    this.entries = [{ mode, table: before, news: newsOf(mode, before, after) }, ...others];
  }

  // The entry that the message beside the mode's board is about, if any.
  latest(mode) {
    return this.entries.find((entry) => entry.mode === mode && entry.news);
  }

  dismiss(mode) {
    for (const entry of this.entries) if (entry.mode === mode) entry.news = null;
  }
}
