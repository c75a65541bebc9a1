// The current search as a shell command and as Python. Every name and value is quoted as data.

const CONTROL = /[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;
const hex = (number, digits) => number.toString(16).padStart(digits, "0");
const json = (value) =>
  JSON.stringify(value).replace(CONTROL, (mark) => `\\u${hex(mark.charCodeAt(0), 4)}`);

function shellWord(word) {
  if (/^[\w./-][\w./=,:+-]*$/.test(word)) return word;
  if (!word.match(CONTROL)) return `'${word.replaceAll("'", "'\\''")}'`;
  const bytes = (mark) =>
    [...new TextEncoder().encode(mark)].map((byte) => `\\x${hex(byte, 2)}`).join("");
  return `$'${word.replace(/[\\']/g, "\\$&").replace(CONTROL, bytes)}'`;
}

// name=value where that reads back the same, and JSON otherwise.
function pairs(values) {
  const entries = Object.entries(values ?? {});
  const plain = entries.every(
    ([name, value]) => /^\w[\w .]*$/.test(name) && !String(value).endsWith(".json"),
  );
  return plain ? entries.map(([name, value]) => `${name}=${value}`) : [json(values)];
}

const flagged = (flag, words) => words.flatMap((word) => [flag, String(word)]);
const listed = (name) => (/[,"]/.test(name) ? `"${name.replaceAll('"', '""')}"` : name);

export function asCommand(body, { path, built_with }) {
  const { features = [], kinds, scales, ...others } = built_with ?? {};
  const words = [
    ...["wsearch", "query", path.replace(/^-/, "./-")],
    ...(body.queries ? pairs(body.queries) : ["--like", String(body.like)]),
    ...["-k", String(body.k)],
    ...flagged("-w", pairs(body.weights)),
    ...flagged("--where", body.where),
    ...flagged("--same", body.same.map(listed)),
    ...flagged("--features", features.map(listed)),
    ...flagged("--kind", pairs(kinds)),
    ...flagged("--scale", pairs(scales)),
    ...Object.entries(others).flatMap(([name, value]) =>
      name === "header" ? ["--no-header"] : flagged(`--${name.replace("_", "-")}`, [value].flat()),
    ),
  ];
  return words.map(shellWord).join(" ");
}

function python(value) {
  if (Array.isArray(value)) return `[${value.map(python).join(", ")}]`;
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value !== "object") return json(value);
  return `{${Object.entries(value)
    .map(([name, each]) => `${json(name)}: ${python(each)}`)
    .join(", ")}}`;
}

function callWith(first, keywords) {
  const given = Object.entries(keywords).filter(
    ([, value]) => typeof value !== "object" || Object.keys(value).length,
  );
  return [python(first), ...given.map(([name, value]) => `${name}=${python(value)}`)].join(", ");
}

export function asPython({ queries, like, ...keywords }, { path, built_with }) {
  const open = `wsearch.${built_with ? "build" : "load"}(${callWith(path, built_with ?? {})})`;
  const ask = `index.${queries ? "query" : "like"}(${callWith(queries ?? like, keywords)})`;
  return `import wsearch\n\nindex = ${open}\nneighbours = ${ask}\nprint(neighbours)\n`;
}
