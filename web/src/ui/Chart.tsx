import { clock } from "../format";

const maxGapSeconds = 15;

export interface Point {
  time: number;
  value: number;
}

interface ChartProps {
  label: string;
  points: Point[];
  from: number;
  to: number;
  format: (value: number) => string;
  /** Draws bars that begin at each point, instead of a line. */
  barSeconds?: number;
}

function roundedUp(value: number) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}

/** A line across a time without samples would be made up. */
function unbroken(points: Point[]) {
  const starts = points.flatMap((each, index) =>
    each.time - (points[index - 1]?.time ?? 0) > maxGapSeconds ? [index] : [],
  );
  return starts.map((start, index) => points.slice(start, starts[index + 1]));
}

export function Chart({ label, points, from, to, format, barSeconds }: ChartProps) {
  const highest = Math.max(0, ...points.map((each) => each.value));
  const top = roundedUp(highest || 1);
  const x = (time: number) => (100 * (time - from)) / (to - from);
  const y = (value: number) => 100 - (100 * value) / top;
  const stretch = (part: Point[], index: number) => {
    const line = part.map((each) => `${x(each.time)},${y(each.value)}`);
    return (
      <g key={index}>
        <polygon points={`${x(part[0]!.time)},100 ${line.join(" ")} ${x(part.at(-1)!.time)},100`} />
        {/* The first point twice, so that a single one shows. */}
        <polyline points={[line[0], ...line].join(" ")} />
      </g>
    );
  };
  return (
    <div class="chart" role="img" aria-label={`${label}: at most ${format(highest)}`}>
      <div class="scale">
        {[top, top / 2, 0].map((value) => (
          <span key={value}>{format(value)}</span>
        ))}
      </div>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none">
        <path class="grid" d="M0 0H100M0 50H100M0 100H100" />
        {barSeconds
          ? points.map(({ time, value }, index) => (
              <rect key={index} x={x(time)} y={y(value)} width={0.75 * x(from + barSeconds)} height={100 - y(value)}>
                <title>{`${clock(time)}: ${format(value)}`}</title>
              </rect>
            ))
          : unbroken(points).map(stretch)}
      </svg>
      <div class="times">
        {[from, (from + to) / 2, to].map((time, index) => (
          <span key={index}>{clock(time)}</span>
        ))}
      </div>
    </div>
  );
}
