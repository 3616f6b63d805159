"""Draws some signals of a two-valued VCD file as SVG: `wave.py FILE SIGNAL...`."""

import sys
from itertools import pairwise
from pathlib import Path

LABEL_WIDTH = 60
WAVE_WIDTH = 600
ROW_HEIGHT = 30
SWING = 18

# A time, and the value from then on.
Change = tuple[int, int]


def read_signal(lines: list[list[str]], name: str) -> tuple[int, list[Change]]:
    """Gives the width of a signal and its changes. The last change is at the end of the run."""
    width, code = next((int(line[2]), line[3]) for line in lines if line[0] == "$var" and line[4] == name)
    now = 0
    changes = []
    for line in lines:
        if line[0].startswith("#"):
            now = int(line[0][1:])
        elif line in (["0" + code], ["1" + code]):
            changes.append((now, int(line[0][0])))
        elif line[0].startswith("b") and line[1:] == [code]:
            changes.append((now, int(line[0][1:], 2)))
    return width, [*changes, (now, changes[-1][1])]


def draw_signal(name: str, width: int, changes: list[Change], top: int) -> list[str]:
    """A bit is a line that is high or low. A word is a row of boxes, each with its value."""
    scale = WAVE_WIDTH / changes[-1][0]
    baseline = top + SWING - 4
    shapes = [f'<text x="6" y="{baseline}">{name}</text>']
    points = []
    for (start, value), (end, _) in pairwise(changes):
        left, right = (LABEL_WIDTH + round(time * scale) for time in (start, end))
        if width == 1:
            level = top if value else top + SWING
            points += [f"{left},{level}", f"{right},{level}"]
        else:
            box = f'x="{left}" y="{top}" width="{right - left}" height="{SWING}"'
            shapes.append(f'<rect {box} rx="5" fill="none" stroke="black"/>')
            shapes.append(f'<text x="{(left + right) // 2 - 4}" y="{baseline}">{value}</text>')
    if points:
        shapes.append(f'<polyline points="{" ".join(points)}" fill="none" stroke="black"/>')
    return shapes


def main() -> None:
    path, *names = sys.argv[1:]
    lines = [line.split() for line in Path(path).read_text().splitlines() if line.strip()]
    size = f'width="{LABEL_WIDTH + WAVE_WIDTH + 10}" height="{ROW_HEIGHT * len(names) + 8}"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14">')
    print(f'<rect {size} fill="white"/>')
    for row, name in enumerate(names):
        width, changes = read_signal(lines, name)
        print(*draw_signal(name, width, changes, 10 + row * ROW_HEIGHT), sep="\n")
    print("</svg>")


if __name__ == "__main__":
    main()
