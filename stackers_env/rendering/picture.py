"""A board as a 3D picture. The levels are lifted apart, so that no disc hides another."""

from functools import cache, lru_cache

from PIL import Image, ImageDraw, ImageFont

from stackers_env.games.gravity.board import Board
from stackers_env.games.gravity.game import STACKERS, Game

_ZOOM = 2  # drawn large and then shrunk, for smooth edges

Colour = tuple[int, ...]
Point = tuple[float, float]

_NIGHT, _INK, _FAINT, _WHITE = (16, 22, 36), (232, 237, 247), (138, 152, 180), (255, 255, 255)
DISC_COLOURS = ((255, 209, 59), (214, 58, 48))  # far apart in lightness as well as in hue


def _level_gap(game: Game) -> int:
    return 33 * game.rows + 16


def _size(game: Game) -> tuple[int, int]:
    width = 92 * game.columns + 24 * game.rows + 48
    return max(width + 96 * (game.rows < 4), 384), _level_gap(game) * game.levels + 112


def _project(game: Game, level: float, row: float, column: float) -> Point:
    nearness = 1 / (1 + 0.055 * row)
    (width, height), across = _size(game), column - (game.columns - 1) / 2
    x = (width - 12 * game.rows - 12) / 2 + (across * 92 + row * 24) * nearness
    y = height - 64 - level * _level_gap(game) - (row * 33 - across * 14 / game.columns) * nearness
    return x * _ZOOM, y * _ZOOM


def centre(cell: int, game: Game = STACKERS) -> Point:
    """The middle of the top of a cell's disc, in pixels of the finished picture."""
    x, y = _project(game, *game.coordinates(cell))
    return x / _ZOOM, y / _ZOOM - 8


def _oval(game: Game, cell: int, radius: float, lift: float) -> tuple[float, float, float, float]:
    x, y = _project(game, *game.coordinates(cell))
    scale = _ZOOM / (1 + 0.055 * game.coordinates(cell)[1])
    wide, high, y = radius * scale, radius * scale * 0.42, y - lift * scale
    return x - wide, y - high, x + wide, y + high


def _shade(colour: Colour, light: float) -> Colour:
    return tuple(min(255, round(channel * light)) for channel in colour)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size * _ZOOM)


def _draw_level(game: Game, pen: ImageDraw.ImageDraw, level: int) -> None:
    back, right = game.rows - 0.4, game.columns - 0.45
    corners = [(-0.55, -0.55), (-0.55, right), (back, right), (back, -0.55)]
    plate = [_project(game, level, row, column) for row, column in corners]
    thickness = (10 if level == 0 else 4) * _ZOOM
    front = [*plate[:3], *((x, y + thickness) for x, y in reversed(plate[:3]))]
    pen.polygon(front, (44, 70, 128, 255))
    pen.polygon(plate, (52, 86, 160, 170 if level == 0 else 95), (120, 155, 230, 200), _ZOOM)
    for cell in range(game.pegs * level, game.pegs * (level + 1)):
        pen.ellipse(_oval(game, cell, 20, 0), (8, 12, 26, 120), (140, 170, 235, 90), _ZOOM)
    x, y = _project(game, level, (game.rows - 1) / 2, -0.55)
    pen.text((x - 30 * _ZOOM, y), f"L{level + 1}", _FAINT, _font(15), "rm")


@lru_cache(maxsize=4)
def _arena(game: Game) -> Image.Image:
    width, height = _size(game)
    image = Image.new("RGB", (width * _ZOOM, height * _ZOOM), _NIGHT)
    pen = ImageDraw.Draw(image, "RGBA")
    for level in range(game.levels):
        _draw_level(game, pen, level)
        for cell in range(game.pegs * level, game.pegs * (level + 1)):
            foot = _project(game, *game.coordinates(cell))
            top = (foot[0], foot[1] - _level_gap(game) * (level < game.levels - 1) * _ZOOM)
            pen.line([foot, top], (190, 210, 255, 26), 2 * _ZOOM)
    for index in range(game.columns):
        x, y = _project(game, 0, -0.55, index)
        pen.text((x, y + 24 * _ZOOM), game.peg_names[index][0], _INK, _font(15), "mm")
    for index in range(game.rows):
        x, y = _project(game, 0, index, game.columns - 0.45)
        pen.text((x + 18 * _ZOOM, y + 4 * _ZOOM), str(index + 1), _INK, _font(15), "mm")
    return image


def _draw_disc(
    game: Game, pen: ImageDraw.ImageDraw, cell: int, player: int, is_winning: bool
) -> None:
    colour = DISC_COLOURS[player]
    pen.ellipse(_oval(game, cell, 31, -2), (0, 0, 0, 90))
    for lift in range(9):
        pen.ellipse(_oval(game, cell, 28, lift), _shade(colour, 0.5 + 0.03 * lift))
    rim = (_WHITE, 3 * _ZOOM) if is_winning else (_shade(colour, 1.25), _ZOOM)
    pen.ellipse(_oval(game, cell, 28, 9), colour, *rim)
    if player:  # a groove tells red from yellow without colour
        pen.ellipse(_oval(game, cell, 18, 9), None, _shade(colour, 0.6), 2 * _ZOOM)


def _fitted(text: str, size: int, width: float) -> str:
    """On one line, and cut in the middle: names that are paths differ at either end."""
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    fitted, kept = text, min(len(text) // 2, 60)
    while kept and (len(fitted) > 120 or _font(size).getlength(fitted) > width * _ZOOM):
        kept -= 1
        fitted = f"{text[:kept]}...{text[len(text) - kept :]}"
    return fitted


def _with_caption(image: Image.Image, lines: list[tuple[Colour | None, str]]) -> Image.Image:
    """Each line may start with a disc of its colour."""
    taller = Image.new("RGB", (image.width, image.height + (24 * len(lines) + 10) * _ZOOM), _NIGHT)
    taller.paste(image)
    pen = ImageDraw.Draw(taller)
    for row, (colour, text) in enumerate(lines):
        y = image.height + (24 * row + 10) * _ZOOM
        if colour:
            pen.ellipse((24 * _ZOOM, y - 7 * _ZOOM, 38 * _ZOOM, y + 7 * _ZOOM), colour)
        text = _fitted(text, 15, image.width / _ZOOM - 70)
        pen.text((46 * _ZOOM, y), text, _INK if colour else _FAINT, _font(15), "lm")
    return taller


def draw(
    board: Board,
    red_starts: bool = False,
    players: tuple[str, str] | None = None,
    forfeit: str | None = None,
) -> Image.Image:
    """The last move has a white ring around it, and a winning row a line through it.

    The `players`, in order of play, go beneath, with the reason for a `forfeit` by the one to move.
    """
    colours = board.game.sides(red_starts)
    game = board.game
    image = _arena(game).copy()
    pen = ImageDraw.Draw(image, "RGBA")
    winning_line = board.winning_line
    for cell in sorted(
        range(game.cells), key=lambda cell: -game.coordinates(cell)[1]
    ):  # far rows first
        owner = board.owner(cell)
        if cell == board.last_cell:
            pen.ellipse(_oval(game, cell, 38, 1), (255, 255, 255, 50), _WHITE, 2 * _ZOOM)
        if owner is not None:
            _draw_disc(game, pen, cell, owner ^ red_starts, cell in winning_line)
    if winning_line:
        ends = [tuple(_ZOOM * part for part in centre(winning_line[end], game)) for end in (0, -1)]
        pen.line(ends, (255, 255, 255, 70), 9 * _ZOOM)
        pen.line(ends, _WHITE, 3 * _ZOOM)

    by_forfeit = f"{colours[1 - board.to_move].capitalize()} wins by forfeit"
    headline = by_forfeit if forfeit else board.status(red_starts)
    pen.text((24 * _ZOOM, 34 * _ZOOM), headline, _INK, _font(22), "lm")
    if board.moves:
        move = f"move {len(board.moves)}: {game.peg_names[board.moves[-1]]}"
        pen.text((image.width - 24 * _ZOOM, 36 * _ZOOM), move, _FAINT, _font(16), "rm")
    if players:
        sides = [(DISC_COLOURS[seat ^ red_starts], name) for seat, name in enumerate(players)]
        reason = f"{colours[board.to_move].capitalize()} forfeits: {forfeit}" if forfeit else ""
        image = _with_caption(image, [*sides, (None, reason)])
    return image.reduce(_ZOOM)
