"""A bar for each target, as SVG. Its colours have enough contrast on a white page and on a dark one."""

from html import escape

from bench.records import Records
from bench.results import Figure, Verdict

MET, MISSED, TEXT = "#2a8f6a", "#d9640d", "#777f88"
WIDTH, LABELS_WIDTH, ROW_HEIGHT, TOP = 980, 500, 18, 44
TARGET_WIDTH = 120
LONGEST_MARGIN = 2.5


def svg(records: Records) -> str:
    bars = []
    for case, record in records.items():
        for entry in record.entries:
            if entry.verdict is None:
                continue
            if isinstance(entry, Figure):
                bars.append((f"{case}: {entry.what}", entry.value.partition(" (")[0], entry.verdict))
            else:
                bars.append((f"{case}: {entry.contestant}", f"{entry.ratio:.2f}×", entry.verdict))
    height = TOP + ROW_HEIGHT * len(bars) + 4
    line = LABELS_WIDTH + TARGET_WIDTH
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" role="img"',
            f'  font-family="sans-serif" font-size="12" fill="{TEXT}">',
            "<title>Each result as a multiple of its target</title>",
            f'<text x="{line}" y="16" text-anchor="middle" font-weight="bold">',
            f"Each result as a multiple of its target: longer is better, and bars end at {LONGEST_MARGIN}</text>",
            *(_bar(TOP + ROW_HEIGHT * number, *bar) for number, bar in enumerate(bars)),
            f'<text x="{line}" y="{TOP - 8}" text-anchor="middle">target</text>',
            f'<path d="M{line} {TOP - 4}V{height}" stroke="{TEXT}" stroke-width="1.5"/>',
            "</svg>\n",
        ]
    )


def _bar(top: int, label: str, value: str, verdict: Verdict) -> str:
    width = TARGET_WIDTH * min(verdict.margin, LONGEST_MARGIN)
    note = f"{value} ({verdict.target})" + ("" if verdict.met else ", missed")
    return (
        f'<text x="{LABELS_WIDTH - 8}" y="{top + 11}" text-anchor="end">{escape(label)}</text>'
        f'<rect x="{LABELS_WIDTH}" y="{top}" width="{width:.1f}" height="13" fill="{MET if verdict.met else MISSED}"/>'
        f'<text x="{LABELS_WIDTH + max(width, TARGET_WIDTH) + 6:.1f}" y="{top + 11}">{escape(note)}</text>'
    )
