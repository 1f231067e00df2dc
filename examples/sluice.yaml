# scripts/run serves this file. docs/configuration.md describes every key.
listen: 127.0.0.1:50051
http: 127.0.0.1:9464

pools:
  # CPU-bound work: one job for each processor, and a queue for bursts.
  compute: {type: fixed, size: {per_cpu: 1}, queue_size: 1000}
  # Work that mostly waits: threads come and go with the load.
  generic: {type: scaling, core: 0, max: 128, keep_alive: 30s}
  # A backlog that an operator drains faster or slower: `sluice resize backlog 32`.
  backlog: {type: consumer, core: 4, max: 64, queue_size: 200}
  # Work too small to be worth a thread.
  same: {type: direct}

categories:
  # Any program is a job: the payload is its input and its output is the result.
  compress: {pool: compute, command: [gzip, -c], timeout: 30s}
  decompress: {pool: compute, command: [gzip, -dc], timeout: 30s, max_payload: 64MiB}
  sort: {pool: compute, command: [sort], env: {LC_ALL: C}}
  # One entry serves count.lines, count.words and count.bytes.
  count.*:
    pool: generic
    command: [sh, -c, 'exec wc "--${SLUICE_CATEGORY#count.}"']

  ping: {pool: same, builtin: echo}
  echo: {pool: generic, builtin: echo}
  sha256: {pool: compute, builtin: sha256}
  spin: {pool: compute, builtin: spin}
  sleep: {pool: backlog, builtin: sleep}
