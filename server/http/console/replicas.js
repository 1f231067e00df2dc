// The servers that share this one's store.

import { call } from "./api.js";
import { h } from "./dom.js";
import { count, counted, duration } from "./format.js";
import { badge, table } from "./parts.js";

/** @returns {import("./parts.js").View} */
export function replicaList() {
  return {
    title: "Replicas",
    async load() {
      const { replicas } = await call("AdminService/ListReplicas");
      const [own] = replicas;
      const age = (/** @type {string} */ time) =>
        Math.max(0, Math.round((Date.parse(own.seen_time) - Date.parse(time)) / 1000));
      const files = new Set(replicas.map((replica) => replica.file)).size;
      return () => [
        h("h1", {}, counted(replicas.length, "replica")),
        h(
          "p.note",
          {},
          "Pools and their charts are this replica's. Changes and stored jobs are the group's.",
        ),
        files > 1 && h("p.callout", {}, `They have ${files} different files, as during a rollout.`),
        table(
          replicas,
          (replica) => replica.id,
          [
            [
              "Name",
              (replica) => [replica.name, replica === own && h("small", {}, " (this one)")],
              ".lead",
            ],
            ["State", (replica) => badge(replica.state)],
            ["Address", (replica) => replica.address],
            ["Up for", (replica) => duration(age(replica.start_time)), ".number"],
            [
              "Last heard",
              (replica) =>
                age(replica.seen_time) > 1 ? `${duration(age(replica.seen_time))} ago` : "now",
              ".number",
            ],
            ["Version", (replica) => replica.version, ".number"],
            ["File", (replica) => h("code", {}, replica.file)],
            ["Running", (replica) => count(replica.running), ".number"],
            ["Queued", (replica) => count(replica.queue), ".number"],
          ],
          "",
        ),
      ];
    },
  };
}
