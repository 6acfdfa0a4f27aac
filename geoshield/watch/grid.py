"""Cells of the 9 by 9 grid. A cell is an index from 0, row by row; its name is like `A3`."""

SIZE = 9
CELLS = range(SIZE * SIZE)
NAMES = tuple(f"{'ABCDEFGHI'[cell % SIZE]}{cell // SIZE + 1}" for cell in CELLS)
BY_NAME = {name: cell for cell, name in enumerate(NAMES)}


def at(x: int, y: int) -> int:
    return y * SIZE + x


def distance(a: int, b: int) -> int:
    """Steps between two cells, diagonals included, whatever the terrain."""
    return max(abs(a % SIZE - b % SIZE), abs(a // SIZE - b // SIZE))


def squared_distance(a: int, b: int) -> int:
    across, down = a % SIZE - b % SIZE, a // SIZE - b // SIZE
    return across * across + down * down


def toward(start: int, goal: int, steps: int) -> int:
    """Where a straight flight of at most `steps` ends."""
    across, down = goal % SIZE - start % SIZE, goal // SIZE - start // SIZE
    return start + at(max(-steps, min(steps, across)), max(-steps, min(steps, down)))


SQUARED_DISTANCES = tuple(tuple(squared_distance(cell, other) for other in CELLS) for cell in CELLS)
AREA = tuple(tuple(other for other in CELLS if distance(cell, other) <= 1) for cell in CELLS)
"""For each cell, the 3 by 3 block around it: what a drone sees, and what a jammer covers."""
NEIGHBOURS = tuple(tuple(other for other in AREA[cell] if other != cell) for cell in CELLS)
