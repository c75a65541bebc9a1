// The search being shown. It lives in the address, so a link or a reload brings it back.

export function firstState(info) {
  const kinds = info.features.toSorted((a, b) => (a.kind === "category") - (b.kind === "category"));
  const columns = kinds.flatMap((feature) => feature.columns);
  const state = {
    weights: { ...info.weights },
    where: "",
    same: "",
    k: 8,
    x: columns[0],
    y: columns[1] ?? columns[0],
  };
  adopt(state, info, info.example);
  try {
    const saved = JSON.parse(new URLSearchParams(location.hash.slice(1)).get("search")) ?? {};
    for (const [name, value] of Object.entries(saved)) {
      if (name === "weights") Object.assign(state.weights, value);
      else if (name === "like" || (value !== null && typeof value === typeof state[name]))
        state[name] = value;
    }
  } catch {
    // A mangled link opens on the example.
  }
  return state;
}

// Make a stored record the query. Until a value is edited, the record is left out of the results.
export function adopt(state, info, record) {
  const columns = info.features.flatMap((feature) => feature.columns);
  state.values = Object.fromEntries(columns.map((column) => [column, record[column]]));
  state.like = record[info.id];
}

let timer;
export function remember(state, info) {
  const saved = { ...state, weights: changedWeights(state.weights, info) };
  clearTimeout(timer); // Browsers limit how often the address may change.
  timer = setTimeout(
    () =>
      history.replaceState(null, "", `#${new URLSearchParams({ search: JSON.stringify(saved) })}`),
    100,
  );
}

const changedWeights = (weights, info) =>
  Object.fromEntries(
    Object.entries(weights).filter(([name, weight]) => weight !== info.weights[name]),
  );

export const filledValues = (state) =>
  Object.fromEntries(
    Object.entries(state.values).filter(([, value]) => value !== null && value !== ""),
  );

// The parts of a request that a search and a prediction share.
export const shared = (state, info) => ({
  weights: changedWeights(state.weights, info),
  where: state.where.split("\n").filter((line) => line.trim()),
  same: state.same ? [state.same] : [],
});

export const searchBody = (state, info) => ({
  ...(state.like === null ? { queries: filledValues(state) } : { like: state.like }),
  ...shared(state, info),
  k: state.k,
});
