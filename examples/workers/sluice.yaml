# Serve this with `sluice serve -c examples/workers/sluice.yaml`. It needs Python and Node.
pools:
  workers: {type: fixed, size: {per_cpu: 1}}

categories:
  python: {pool: workers, worker: [python3, echo.py], batch_size: 64}
  node: {pool: workers, worker: [node, echo.js], batch_size: 64}
  factor: {pool: workers, worker: [python3, factor.py], min_workers: 1, timeout: 10s}
