// Reading, summarising and writing numbers. None of it depends on the locale.

/** What packed_json wrote: the top three bytes of each float. */
function unpack(text) {
  const bytes = atob(text);
  const bits = new Uint32Array(bytes.length / 3);
  for (let i = 0; i < bits.length; i++) {
    const at = 3 * i;
    bits[i] =
      (bytes.charCodeAt(at) << 24) |
      (bytes.charCodeAt(at + 1) << 16) |
      (bytes.charCodeAt(at + 2) << 8);
  }
  return new Float32Array(bits.buffer);
}

/** The values at some shares of the way through the finite ones. */
function quantiles(values, shares) {
  const finite = new Float64Array(values.length);
  let count = 0;
  for (let i = 0; i < values.length; i++) {
    if (Number.isFinite(values[i])) finite[count++] = values[i];
  }
  const sorted = finite.subarray(0, count).sort();
  return shares.map((share) => {
    const place = share * (sorted.length - 1);
    const [below, above] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
    return below + (above - below) * (place % 1);
  });
}

function indicesWhere(items, isWanted) {
  const indices = [];
  for (let index = 0; index < items.length; index++) {
    if (isWanted(index)) indices.push(index);
  }
  return indices;
}

function medianOf(values) {
  return quantiles(values, [0.5])[0];
}

/** A Map from each key to its items, in the order in which they came. */
function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** A stable sort, from the highest score. */
function highestFirst(items, scoreOf) {
  const scored = items.map((item) => [scoreOf(item), item]);
  return scored.sort((a, b) => (b[0] > a[0]) - (b[0] < a[0])).map(([, item]) => item);
}

function formatNumber(value) {
  if (!Number.isFinite(value)) return "";
  const size = Math.abs(value);
  if (size >= 1e9 || (size > 0 && size < 1e-3)) return value.toExponential(2);
  const rounded = Number(value.toPrecision(4));
  return size >= 1e4 ? rounded.toLocaleString("en-US") : String(rounded);
}

/** Short enough for an axis. */
function formatTick(value) {
  const size = Math.abs(value);
  const [factor, prefix] = [
    [1e9, "G"],
    [1e6, "M"],
    [1e3, "k"],
  ].find(([f]) => size >= 10 * f) ?? [1, ""];
  const rounded = Number((value / factor).toPrecision(6));
  return (size > 0 && size < 1e-3 ? rounded.toExponential() : rounded) + prefix;
}

function formatQuantity(value, unit) {
  return formatNumber(value) + (unit && unit !== "1" ? ` ${unit}` : "");
}

function formatChange(fraction) {
  if (!Number.isFinite(fraction)) return "";
  const percent = Math.abs(100 * fraction).toFixed(1);
  return `${Number(percent) === 0 ? "" : fraction < 0 ? "−" : "+"}${percent}%`;
}

function formatBytes(bytes) {
  const power = Math.max(0, Math.min(4, Math.floor(Math.log2(bytes) / 10)));
  return `${formatNumber(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function counted(count, noun) {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

/** "16 to 30 of 64 rows", or "64 rows" if all are shown. */
function partOf(first, shown, all, noun) {
  return (shown < all ? `${first + 1} to ${first + shown} of ` : "") + counted(all, noun);
}
