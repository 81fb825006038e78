// How values are spread, with their median and those that stand out.

const SIGNS = { fail: "✕", warn: "▲" };

/**
 * `ends` are the least and the greatest value. An outlier is {name, value, severity}. The first
 * few are named.
 */
function histogram({ values, ends, median, unit, noun, outliers, size }) {
  const binCount = 48;
  const mostNamed = 3;
  const leastSpread = 0.03;
  const xAxis = {
    label: unit === "1" ? "" : unit,
    include: [median * (1 - leastSpread), median * (1 + leastSpread)],
  };
  const [low, high] = makeScale(xAxis, ends, 0, 1, 1).range;
  const width = (high - low) / binCount;
  const counts = new Array(binCount).fill(0);
  for (let i = 0; i < values.length; i++) {
    if (Number.isFinite(values[i]))
      counts[Math.max(0, Math.min(binCount - 1, Math.floor((values[i] - low) / width)))]++;
  }

  const format = (tick) => (Number.isInteger(tick) ? formatTick(tick) : "");
  const { svg, x, y } = chartFrame(
    { x: xAxis, y: { label: `${noun}s`, include: [0], format }, size },
    ends,
    counts,
  );
  const edge = (bin) => x(low + bin * width);
  const bars = counts.map((count, bin) =>
    count === 0
      ? ""
      : `M${edge(bin)} ${y(0)}V${Math.min(y(count), y(0) - 2)}H${edge(bin + 1) - 0.7}V${y(0)}z`,
  );
  const middle = (edge(0) + edge(binCount)) / 2;
  const label = (text, at, level, style) =>
    shape(
      "text",
      {
        class: `halo ${style}`,
        x: at + (at < middle ? 4 : -4),
        y: level,
        "text-anchor": at < middle ? "start" : "end",
      },
      text,
    );
  svg.append(
    shape("path", { class: "bars", d: bars.join("") }),
    shape("path", { class: "axis", d: `M${x(median)} ${y(0)}V${MARGIN.top - 8}` }),
    label(`median ${formatNumber(median)}`, x(median), MARGIN.top - 2, ""),
  );

  const failed = outliers.filter((one) => Number.isNaN(one.value));
  if (failed.length > 0) {
    const others = failed.length > 1 ? ` and ${failed.length - 1} more` : "";
    svg.append(
      label(
        `${SIGNS.fail} ${shortened(failed[0].name, 26)}${others}: no result`,
        edge(0),
        MARGIN.top + 16,
        "fail",
      ),
    );
  }
  const signed = new Set();
  outliers
    .filter((one) => Number.isFinite(one.value))
    .forEach(({ name, value, severity }, index) => {
      const at = Math.round(x(value));
      if (index < mostNamed) {
        const level = y(0) - 40 - 17 * index;
        svg.append(
          shape("path", { class: "axis", d: `M${at} ${y(0) - 18}V${level - 9}` }),
          label(`${shortened(name, 26)}: ${formatNumber(value)}`, at, level, severity),
        );
      }
      if (signed.has(at)) return;
      signed.add(at);
      svg.append(
        shape(
          "text",
          { class: `halo ${severity}`, x: at, y: y(0) - 6, "text-anchor": "middle" },
          SIGNS[severity],
        ),
      );
    });
  addTooltip(svg, (point) => {
    const bin = Math.floor(((point.x - edge(0)) / (edge(binCount) - edge(0))) * binCount);
    if (!counts[bin]) return null;
    const from = low + bin * width;
    return `${counted(counts[bin], noun)} from ${formatNumber(from)} to ${formatQuantity(from + width, unit)}`;
  });
  return svg;
}
