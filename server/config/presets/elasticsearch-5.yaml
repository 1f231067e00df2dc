# The pools of Elasticsearch 5, which counts 32 processors at most.
x-half5: &half5 {per_cpu: 0.5, plus: 0.5, at_most: 5}
x-half10: &half10 {per_cpu: 0.5, plus: 0.5, at_most: 10}
x-each: &each {per_cpu: 1, at_most: 32}
x-scaling: &scaling {type: scaling, core: 1, keep_alive: 5m, queue_size: -1}

pools:
  generic: {<<: *scaling, core: 4, max: 128, keep_alive: 30s}
  index: {type: fixed, size: *each, queue_size: 200}
  bulk: {type: fixed, size: *each, queue_size: 200}
  get: {type: fixed, size: *each, queue_size: 1000}
  search: {type: fixed, size: {per_cpu: 1.5, plus: 1, at_most: 49}, queue_size: 1000}
  management: {<<: *scaling, max: 5}
  listener: {type: fixed, size: *half10, queue_size: -1}
  flush: {<<: *scaling, max: *half5}
  warmer: {<<: *scaling, max: *half5}
  snapshot: {<<: *scaling, max: *half5}
  refresh: {<<: *scaling, max: *half10}
  fetch_shard_started: {<<: *scaling, max: {per_cpu: 2, at_most: 64}}
  fetch_shard_store: {<<: *scaling, max: {per_cpu: 2, at_most: 64}}
  force_merge: {type: fixed, size: 1, queue_size: -1}
  same: {type: direct}
