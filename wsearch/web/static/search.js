// A search, which is all that the page remembers. It has the shape of `Search` in search.py,
// with the plot's axes, and with the fields that the user had `before` taking a record.

export const emptySearch = () => ({
  fingerprint: "",
  source: null,
  fields: [],
  rules: [],
  k: "8",
  learned: false,
  explained: false,
  x: "",
  y: "",
  before: [],
});

export const fieldNamed = (index, name) => index.fields.find((field) => field.name === name);
export const isFeature = (field) => field.weight !== null;

// A gap can also be measured from a place, which is a feature and no column.
export const ruleColumns = ({ columns, fields }, type) =>
  [...fields.filter(({ kind }) => kind === "geo" && type === "within"), ...columns].map(
    ({ name }) => name,
  );

// `texts` are those of the record that the search starts from, and `learned` what it has learned.
export const newField = ({ name, columns, weight }, texts, learned) => ({
  name,
  values: Object.fromEntries(columns.map((column) => [column, texts?.[column] ?? ""])),
  weight: weight === null ? null : String((learned?.weights[name] ?? weight) || 1),
});

// The features that the record has a value for and the search does not use
export const unusedFeatures = (search, index, record, learned) =>
  index.fields.filter(
    ({ name, columns, weight }) =>
      (learned?.weights[name] ?? weight) > 0 &&
      columns.every((column) => record.texts[column]) &&
      !search.fields.some((field) => field.name === name),
  );

export function addFeaturesOf(search, index, record, learned) {
  const unused = unusedFeatures(search, index, record, learned);
  search.fields.push(...unused.map((feature) => newField(feature, record.texts, learned)));
}

// The features in use and their weights stay. If none is in use, all the record's are taken.
export function startFrom(search, index, record, learned) {
  if (search.source === null) search.before = search.fields;
  search.source = record.id;
  search.fields = search.fields.map(({ name, weight }) => ({
    ...newField(fieldNamed(index, name), record.texts),
    weight,
  }));
  if (!search.fields.some(isFeature)) addFeaturesOf(search, index, record, learned);
}

export function leaveSource(search) {
  Object.assign(search, { source: null, fields: search.before, before: [] });
}

// Make a search fit an index that it was not made for, and say what no longer applies. `former` is
// the index that the page showed until now: weights that were left as it had them follow it.
export function refit(search, index, former) {
  const notes = [];
  const applies = ({ type, column }) => !column || ruleColumns(index, type).includes(column);
  const fits = (field) => {
    const known = fieldNamed(index, field.name);
    return (
      known &&
      isFeature(known) === isFeature(field) &&
      known.columns.length === Object.keys(field.values).length &&
      known.columns.every((column) => Object.hasOwn(field.values, column))
    );
  };
  if (search.fingerprint && search.fingerprint !== index.fingerprint) {
    notes.push(
      former
        ? "The index has changed, and the page has followed it."
        : "This search was saved for a different state of the index. " +
            "Its own values and weights apply.",
    );
    if (search.learned) notes.push("The index's own model predicts, not the one learned here.");
    search.learned = false;
  }
  const lost = [
    ...search.fields.filter((field) => !fits(field)).map((field) => field.name),
    ...search.rules.filter((rule) => !applies(rule)).map((rule) => rule.column),
  ];
  if (lost.length) notes.push(`This index cannot use ${lost.join(", ")}, so that was left out.`);
  Object.assign(search, {
    fingerprint: index.fingerprint,
    fields: search.fields.filter(fits),
    before: search.before.filter(fits),
    rules: search.rules.filter(applies),
  });
  for (const field of former && !search.learned ? search.fields.filter(isFeature) : []) {
    if (field.weight === String(fieldNamed(former, field.name)?.weight))
      field.weight = String(fieldNamed(index, field.name).weight);
  }
  return notes;
}
