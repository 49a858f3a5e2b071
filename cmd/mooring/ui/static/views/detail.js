// The panel beside the view: one cluster, one profile, or the one on the other.

import { detailLink, link } from "../address.js";
import { h, icon, patch } from "../dom.js";
import { commandLine, compareNames, words } from "../format.js";
import { allProfiles, column } from "../model.js";
import { Question } from "../server.js";
import { rank, tally } from "../states.js";
import { approval, stages } from "./rollouts.js";
import { conditions, facts, inventory, list, objectCounts, preview, problems, recentDrift, section, verdict } from "./sections.js";
import { badge, bar, legend, message, when } from "./widgets.js";

export class Detail {
  #element;
  #status;
  #objects;
  #subject = "";
  #opener;

  constructor(element, onChange) {
    this.#element = element;
    this.#status = new Question("api/status", onChange);
    this.#objects = new Question("api/objects", onChange);
  }

  get open() {
    return this.#subject !== "";
  }

  draw(page) {
    const { cluster, profile } = page.chosen;
    this.#turnTo(`${cluster} ${profile}`.trim());
    if (!this.open) return;
    const { kind, name } = column(profile);
    if (cluster && profile) {
      const title = [h("a", { href: detailLink({ profile }) }, name), h("span", " on "), h("a", { href: detailLink({ cluster }) }, cluster)];
      this.#show(page, kind, title, this.#delivery(page));
    } else if (cluster) {
      this.#show(page, "Cluster", cluster, clusterDetail(page.clusters.get(cluster)));
    } else {
      this.#show(page, kind, name, profileDetail(page));
    }
  }

  /** Moves focus into the panel when it opens, and back when it closes. */
  #turnTo(subject) {
    if (subject === this.#subject) return;
    this.#subject = subject;
    this.#status.forget();
    this.#objects.forget();
    if (!this.#element.contains(document.activeElement)) this.#opener = document.activeElement;
    this.#element.replaceChildren();
    this.#element.hidden = !this.open;
    (this.open ? this.#element : this.#opener)?.focus({ preventScroll: true });
  }

  #show({ mirror }, kind, title, content) {
    patch(
      this.#element,
      h("header", h("div", h("small", kind), h("h2", title)), h("a.tool", { href: detailLink(), "aria-label": "Close", title: "Close (Esc)" }, icon("close"))),
      h("div.sections", content || message(mirror.loading ? "Reading the fleet…" : "It is not in the fleet, or no longer is.")),
    );
  }

  #delivery({ clusters, chosen }) {
    const delivery = clusters.get(chosen.cluster)?.deliveries.get(chosen.profile);
    if (!delivery) return undefined;
    const about = [{ summary: delivery.key }, delivery.version];
    const [{ value: status, error } = {}, objects] = [this.#status.ask(...about), this.#objects.ask(...about)];
    if (!status) return [verdict(delivery), message(error)];
    const { progress } = status;
    return [
      verdict(delivery),
      delivery.state !== "ready" && h("code.command", commandLine("mooring", "why", delivery.profileKey, delivery.cluster)),
      objectCounts(status),
      facts([
        ["Revision", status.revision && h("code", status.revision)],
        ["Wanted", progress?.wanted?.split("+")[0] !== status.revision && progress?.wanted && h("code", progress.wanted)],
        ["Rollout", progress && [words(progress.phase), ", ", when(progress.since)]],
        ["Sources", status.sources?.map(({ source, version }) => h("p", `${source} `, h("code", version)))],
      ]),
      problems(status),
      preview(status),
      conditions(status.conditions, delivery.message),
      recentDrift(status),
      inventory(objects, chosen.objects === "all"),
    ];
  }
}

function clusterDetail(cluster) {
  if (!cluster) return undefined;
  const labels = Object.entries(cluster.labels ?? {}).map(([key, value]) => `${key}=${value}`);
  const deliveries = [...cluster.deliveries.values()].sort((a, b) => rank(a.state) - rank(b.state) || compareNames(a.profile, b.profile));
  return [
    verdict(cluster),
    facts([
      ["Kubernetes", cluster.version],
      ["Agent", cluster.placement && (cluster.placement === "Hub" ? "Runs in the hub" : "Runs in the cluster")],
      ["Labels", labels.length > 0 && labels.map((label) => h("a.tag", { href: link({ labels: label }) }, label))],
    ]),
    list("Profiles", deliveries, (delivery) => [
      h("p.line", h("a", { href: detailLink(delivery) }, column(delivery.profile).name), badge(delivery.state)),
      message(delivery.message),
    ]),
    conditions(cluster.conditions, cluster.message),
  ];
}

function profileDetail({ mirror, chosen }) {
  const parts = tally([...mirror.deliveries.values()].filter(({ profile }) => profile === chosen.profile)).reverse();
  const profiles = allProfiles(mirror).filter(({ id }) => id === chosen.profile).sort((a, b) => compareNames(a.key, b.key));
  if (parts.length === 0 && profiles.length === 0) return undefined;
  return [section("Clusters", bar(parts), legend(parts)), profiles.map(profileSections)];
}

function profileSections(profile) {
  return [
    verdict(profile),
    facts([
      ["Namespace", profile.namespace],
      ["Sync mode", words(profile.syncMode)],
      ["Selector", profile.selector && h("a.tag", { href: link({ labels: profile.selector }) }, profile.selector)],
      ["Depends on", profile.dependsOn?.join(", ")],
    ]),
    list("Waiting for approval", profile.awaitingApproval, (revision) => approval(profile, revision)),
    profile.rollout.stages && section("Stages", stages(profile)),
    list("Not ready", profile.notReady, ({ cluster, reason, message: text }) => [
      h("p.line", h("a", { href: detailLink({ cluster, profile: profile.id }) }, cluster), h("span.tag", words(reason))),
      message(text),
    ]),
    conditions(profile.conditions, profile.message),
  ];
}
