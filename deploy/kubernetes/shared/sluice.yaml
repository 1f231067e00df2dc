# Whoever can reach the pod may run these two harmless jobs and list the pools, and no more.
# Add `tls` and `auth.callers` along with your own jobs.
listen: 0.0.0.0:50051
http: 0.0.0.0:9464
store: postgresql:// # The rest comes from the environment.
allow_plaintext: true
auth: {anonymous: [submit, read]}
shutdown_delay: 5s # Time for this replica to leave the DNS answer.
shutdown_grace: 30s

pools:
  compute: {type: fixed}

categories:
  echo: {pool: compute, builtin: echo}
  sha256: {pool: compute, builtin: sha256}
