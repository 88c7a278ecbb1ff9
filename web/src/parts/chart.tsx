import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { utc } from "../format";

export interface Series {
  name: string;
  values: (number | null)[];
}

export interface ChartProps {
  title: string;
  xName: string;
  x: number[]; // ascending; milliseconds for times
  labels?: string[]; // for categories, whose x is 0, 1, 2...
  series: Series[];
  isTime: boolean;
  hasBars: boolean;
  height: number;
  onSelect?: (from: number, to: number) => void;
}

export const COLOURS = 6;

function optionsFor(props: ChartProps, box: HTMLElement): uPlot.Options {
  const style = (name: string) => (): string => getComputedStyle(box).getPropertyValue(name);
  const axis: uPlot.Axis = {
    stroke: style("--faint"),
    grid: { stroke: style("--line"), width: 1 },
    ticks: { show: false },
  };
  const { labels, x, hasBars } = props;
  const margin = hasBars ? ((x[1] ?? (x[0] ?? 0) + 1) - (x[0] ?? 0)) / 2 : 0;
  const xAxis: uPlot.Axis = labels
    ? {
        ...axis,
        incrs: [1, 2, 5, 10, 100, 1000],
        space: 80,
        values: (_, splits) => splits.map((i) => labels[i]?.slice(0, 14) ?? ""),
      }
    : { ...axis, space: 90 };
  const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });
  return {
    width: box.clientWidth,
    height: props.height,
    ms: 1,
    tzDate: (millis) => uPlot.tzDate(new Date(millis), "UTC"),
    fmtDate: (template) =>
      uPlot.fmtDate(
        template
          .replace("{h}", "{HH}")
          .replace("{HH}{aa}", "{HH}:00")
          .replace("{aa}", "")
          .replace("{M}/{D}/{YY}", "{YYYY}-{MM}-{DD}")
          .replace("{M}/{D}", "{MMM} {D}"),
      ),
    cursor: { drag: { x: Boolean(props.onSelect), y: false, setScale: false }, y: false },
    scales: {
      x: { time: props.isTime, range: (_, min, max) => [min - margin, max + margin] },
      y: hasBars ? { range: (_, min, max) => [Math.min(0, min), Math.max(0, max) * 1.05 || 1] } : {},
    },
    axes: [
      { ...xAxis, grid: { show: false } },
      { ...axis, size: 56, values: (_, splits) => splits.map((n) => compact.format(n)) },
    ],
    series: [
      {
        label: props.xName,
        value: (_, at: number | null) => (at === null ? "" : props.isTime ? utc(at) : (labels?.[at] ?? at)),
      },
      ...props.series.map(({ name }, i): uPlot.Series => {
        const colour = style(`--colour-${i % COLOURS}`);
        if (!hasBars) return { label: name, stroke: colour, width: 2, spanGaps: true };
        return {
          label: name,
          stroke: colour,
          fill: colour,
          width: 0,
          points: { show: false },
          paths: uPlot.paths.bars?.({ size: [0.85, 80] }),
        };
      }),
    ],
    hooks: {
      setSelect: [
        (plot) => {
          const { left, width } = plot.select;
          if (width > 3) props.onSelect?.(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
        },
      ],
    },
  };
}

export function Chart(props: ChartProps): VNode {
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const element = box.current;
    if (!element) return;
    const plot = new uPlot(optionsFor(props, element), [props.x, ...props.series.map(({ values }) => values)], element);
    const sizes = new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height: props.height }));
    const themes = new MutationObserver(() => plot.redraw());
    sizes.observe(element);
    themes.observe(document.documentElement, { attributes: true });
    return () => {
      sizes.disconnect();
      themes.disconnect();
      plot.destroy();
    };
  }, [props.x]);
  return <div class="chart" role="img" aria-label={props.title} ref={box} />;
}
