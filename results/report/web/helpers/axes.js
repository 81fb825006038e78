// Scales, and the frame in which a chart is drawn.

const CARD = { width: 360, height: 200 };
const LETTER_WIDTH = 5.9;
const MARGIN = { left: 46, right: 14, top: 20, bottom: 34 };

function linearTicks(low, high, wanted) {
  const rough = (high - low) / wanted;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power * 1.3 >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

function everyFew(ticks, wanted) {
  const stride = Math.ceil(ticks.length / wanted);
  return ticks.filter((_, i) => (ticks.length - 1 - i) % stride === 0);
}

function logTicks(low, high, wanted) {
  const exponents = [];
  for (let e = Math.floor(Math.log10(low)); e <= Math.log10(high); e++) exponents.push(e);
  const factors = high / low > 1000 ? [1] : [1, 2, 5];
  const ticks = exponents.flatMap((e) => factors.map((factor) => factor * 10 ** e));
  const within = ticks.filter((tick) => tick >= low && tick <= high);
  return within.length < 2 ? linearTicks(low, high, wanted) : everyFew(within, 2 * wanted);
}

/**
 * An axis is {label}, and perhaps `isLog`, `ticks`, `format(value)`, `include` (values that it must
 * reach), and `padding` as a share of its range.
 */
function makeScale(axis, values, from, to, wantedTicks) {
  const [forward, back] = axis.isLog ? [Math.log, Math.exp] : [Number, Number];
  const all = [...values, ...(axis.include ?? [])].map((value) => forward(value ?? NaN));
  let [low, high] = quantiles(all, [0, 1]);
  if (Number.isNaN(low)) [low, high] = [0, 1];
  const room =
    (high - low) * (axis.padding ?? 0.05) || (low === high ? Math.abs(low) / 10 || 1 : 0);
  low = low >= 0 && !axis.isLog ? Math.max(0, low - room) : low - room;
  high += room;
  const scale = (value) => from + ((forward(value ?? NaN) - low) / (high - low)) * (to - from);
  scale.range = [back(low), back(high)];
  scale.ticks = axis.ticks
    ? everyFew(axis.ticks, wantedTicks + 1)
    : (axis.isLog ? logTicks : linearTicks)(...scale.range, wantedTicks);
  scale.format = axis.format ?? formatTick;
  return scale;
}

/** Gives {svg, x, y}, where x and y turn values into coordinates. */
function chartFrame({ x: xAxis, y: yAxis, size = CARD }, xs, ys) {
  const [left, right] = [MARGIN.left, size.width - MARGIN.right];
  const [top, bottom] = [MARGIN.top, size.height - MARGIN.bottom];
  const x = makeScale(xAxis, xs, left, right, Math.round(size.width / 85));
  const y = makeScale(yAxis, ys, bottom, top, Math.round(size.height / 50));
  const label = (text, at, level, anchor) =>
    shape("text", { x: at, y: level, "text-anchor": anchor }, text);
  const svg = picture(
    size.width,
    size.height,
    `${yAxis.label} by ${xAxis.label}`,
    shape("path", {
      class: "grid",
      d: y.ticks.map((tick) => `M${left} ${y(tick)}H${right}`).join(""),
    }),
    shape("path", {
      class: "axis",
      d: `M${left} ${bottom}H${right}${x.ticks.map((tick) => `M${x(tick)} ${bottom}v4`).join("")}`,
    }),
    x.ticks.map((tick) => label(x.format(tick), x(tick), bottom + 16, "middle")),
    y.ticks.map((tick) => label(y.format(tick), left - 6, y(tick) + 4, "end")),
    label(xAxis.label, (left + right) / 2, size.height - 2, "middle"),
    label(yAxis.label === "1" ? "" : yAxis.label, 0, 9, "start"),
  );
  return { svg, x, y };
}

/** Each entry is [a shape 22 by 10, its name]. */
function legend(entries) {
  return element(
    "div",
    { class: "legend" },
    entries.map(([sample, name]) => element("span", {}, picture(22, 10, "", sample), name)),
  );
}
