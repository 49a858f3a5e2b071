// All that the user has chosen lives in the address, so that any view can be reloaded or gone back to.

/** Reads the choices from the address. */
export function choices() {
  const query = new URLSearchParams(location.search);
  const get = (name) => query.get(name) ?? "";
  return {
    view: get("view"),
    theme: get("theme"),
    text: get("text"),
    labels: get("labels"),
    states: get("state").split(",").filter(Boolean),
    sort: get("sort"),
    cluster: get("cluster"),
    profile: get("profile"),
    drifts: Number(get("drifts")),
    objects: get("objects"),
  };
}

/** Returns the present address with some parameters changed. An empty value removes one. */
export function link(changes) {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  return `?${query}`;
}

/** Returns the address of the detail of a cluster, a profile, or the one on the other. With neither, it closes the detail. */
export function detailLink({ cluster, profile } = {}) {
  return link({ cluster, profile, objects: "" });
}

/** Returns the address without its filters. */
export function unfilteredLink() {
  return link({ text: "", labels: "", state: "" });
}
