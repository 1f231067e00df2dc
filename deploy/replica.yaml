# For the profile `shared` of compose.yaml, which publishes the ports on the host's loopback alone.
# That is what makes it safe to give every role to callers with no name.
listen: 0.0.0.0:50051
http: 0.0.0.0:9464
store: postgresql://sluice@database/sluice
allow_plaintext: true
auth: {anonymous: [submit, read, admin]}

pools:
  compute: {type: fixed}
  backlog: {type: consumer, core: 4, max: 64, queue_size: 200}

categories:
  echo: {pool: compute, builtin: echo}
  compress: {pool: compute, command: [gzip, -c], timeout: 30s}
  sleep: {pool: backlog, builtin: sleep}
