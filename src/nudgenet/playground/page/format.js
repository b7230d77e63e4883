// Numbers as people read them.

const formatter = (options) => {
  const format = new Intl.NumberFormat("en-US", options);
  return (value) => format.format(value || 0).replaceAll("-", "−");
};

const whole = formatter({ maximumFractionDigits: 0 });
const significant = formatter({ maximumSignificantDigits: 4 });
const scientific = formatter({ notation: "scientific", maximumSignificantDigits: 3 });
const compact = formatter({ notation: "compact", maximumSignificantDigits: 4 });
const twoDigits = formatter({ maximumSignificantDigits: 2 });

export const precise = formatter({ maximumSignificantDigits: 6 });
export const percent = formatter({ style: "percent", maximumFractionDigits: 0 });

/** Four significant digits, with whole units never rounded away. Text passes through. */
export function readable(value) {
  if (typeof value !== "number") return value ?? "";
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return scientific(value).toLowerCase();
  return size >= 1000 ? whole(value) : significant(value);
}

/** Short enough for an axis. */
export const brief = (value) =>
  typeof value === "number" && Math.abs(value) >= 1e4 && Math.abs(value) < 1e15
    ? compact(value)
    : readable(value);

/** Short enough for a neuron. */
export function tiny(value) {
  if (Math.abs(value) >= 100) return brief(Math.round(value));
  return Math.abs(value) < 1e-3 ? readable(Number(value.toPrecision(1))) : twoDigits(value);
}

export const countOf = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
