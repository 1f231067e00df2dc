"""Prints docs/performance.svg, from the table of peers in docs/performance.md."""

import html
import math
import re
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs/performance.md"
WIDTH, LEFT, ROW, PER_DOUBLING, LEAST = 760, 300, 24, 68, 0.25


def read_rows() -> list[tuple[str, float, float, bool]]:
    """Each one's label, ratio and target, and whether that was met."""
    section = PAGE.read_text().split("## Beside the peers")[1].split("\n## ")[0]
    rows, case = [], ""
    for line in section.splitlines():
        cells = [cell.strip().replace("`", "") for cell in line.split("|")[1:-1]]
        if len(cells) == 6 and (target := re.fullmatch(r"([\d.]+): (.*)", cells[5])):
            case = cells[0] or case
            label = f"{case}: {re.split('[:,]', cells[3])[0]}"
            rows.append((label, float(cells[4].split()[0]), float(target[1]), target[2] == "met"))
    return rows


def place(ratio: float) -> float:
    return round(LEFT + PER_DOUBLING * math.log2(ratio / LEAST), 1)


def main() -> None:
    rows = read_rows()
    bottom = ROW * (len(rows) + 1.5)
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + ROW}"')
    print('font-family="sans-serif" font-size="13" fill="#1b2028">')
    print('<rect width="100%" height="100%" fill="#fff"/>')
    print('<text x="12" y="20" font-weight="bold">Times the peer\'s rate.')
    print("A black mark is the target, and amber is a miss.</text>")
    for ratio in (0.5, 1, 2, 4, 8, 16):
        print(f'<path d="M{place(ratio)} {ROW * 1.4:g}V{bottom}" stroke="#dde1e7"/>')
        print(f'<text x="{place(ratio)}" y="{bottom + 16}" text-anchor="middle">{ratio}×</text>')
    for i, (label, ratio, target, is_met) in enumerate(rows):
        y, colour = ROW * (i + 2), "#0b6bcb" if is_met else "#e0921a"
        print(f'<text x="12" y="{y + 4}">{html.escape(label)}</text>')
        print(f'<path d="M{place(1)} {y}H{place(ratio)}" stroke="{colour}" stroke-width="14"/>')
        print(f'<path d="M{place(target)} {y - 10}v20" stroke="#000" stroke-width="2"/>')
    print("</svg>")


main()
