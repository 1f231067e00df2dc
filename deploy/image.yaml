# The image's own configuration, for a first try. Mount or copy yours over /etc/sluice/sluice.yaml.
# Whoever can reach the container may run these two harmless jobs and list the pools, and no more.
listen: 0.0.0.0:50051
http: 0.0.0.0:9464
data_dir: /var/lib/sluice/data
allow_plaintext: true
auth: {anonymous: [submit, read]}

pools:
  compute: {type: fixed}

categories:
  echo: {pool: compute, builtin: echo}
  sha256: {pool: compute, builtin: sha256}
