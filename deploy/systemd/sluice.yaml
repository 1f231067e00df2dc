# sluice.service serves this file. After an edit, run `systemctl reload sluice`.
# With no `auth` section, every user of this machine may run jobs and change the pools.
listen: 127.0.0.1:50051
http: 127.0.0.1:9464
data_dir: /var/lib/sluice/data

pools:
  compute: {type: fixed}

categories:
  echo: {pool: compute, builtin: echo}
  sha256: {pool: compute, builtin: sha256}
  compress: {pool: compute, command: [gzip, -c], timeout: 30s}
