# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the top of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/sluice
python=/usr/bin/python3 # The one that the system's python3-* packages serve.
# So that every checkout shares one compiler cache.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1

say() { printf '\n== %s\n' "$*" >&2; }

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# need PACKAGE...: installs those of the system's packages that are missing.
need() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=600 \
    "${missing[@]}" >/dev/null
}

need_build_packages() {
  need g++ cmake ninja-build ccache mold pkg-config \
    libgrpc++-dev libgrpc-dev protobuf-compiler-grpc libprotobuf-dev protobuf-compiler libabsl-dev \
    prometheus-cpp-dev libcivetweb-dev libcurl4-openssl-dev zlib1g-dev libssl-dev \
    libyaml-cpp-dev libcli11-dev libspdlog-dev libboost-dev libmimalloc-dev libgtest-dev \
    libsqlite3-dev libpq-dev
}

# The tests start servers of their own, so the package is told to make and start none.
need_postgresql() {
  compgen -G '/usr/lib/postgresql/*/bin/postgres' >/dev/null && return
  local setting=/etc/postgresql-common/createcluster.d/sluice.conf
  need postgresql-common
  echo 'create_main_cluster = false' | as_root install -D -m 644 /dev/stdin "$setting"
  need postgresql
  as_root rm "$setting"
}

# Prometheus is unpacked into the cache, because installing it would start it as a service.
need_test_packages() {
  need python3-grpcio python3-protobuf python3-pytest python3-pytest-timeout python3-pytest-xdist \
    python3-cryptography nodejs python3-selenium chromium chromium-driver curl
  need_postgresql
  export PATH=$cache/prometheus/usr/bin:$PATH
  [[ -x $cache/prometheus/usr/bin/prometheus && -x $cache/prometheus/usr/bin/promtool ]] && return
  say "Unpacking Prometheus"
  as_root apt-get update -qq
  mkdir -p "$cache/prometheus"
  (
    cd "$cache/prometheus"
    # Ubuntu has promtool in a package of its own.
    apt-cache pkgnames prom | grep -xE 'prometheus|promtool' | xargs apt-get download -qq
    for package in ./*.deb; do dpkg-deb -x "$package" . && rm "$package"; done
  )
}

# conda_env SPEC...: prints the path of an environment that holds these conda-forge packages.
conda_env() {
  if ! command -v micromamba >/dev/null; then
    echo "$0 needs micromamba on PATH, for programs and libraries from conda-forge" >&2
    return 1
  fi
  local prefix
  prefix=$cache/conda-$(echo "$@" | sha256sum | cut -c1-12)
  if [[ ! -e $prefix/.complete ]]; then
    say "Installing from conda-forge: $*"
    rm -rf "$prefix"
    micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "$@" >&2 || return
    touch "$prefix/.complete"
  fi
  echo "$prefix"
}

# unit_tests BUILD_DIRECTORY [CTEST_ARGUMENT...]
unit_tests() {
  ctest --test-dir "$1" --output-on-failure --no-tests=error -j "$(nproc)" "${@:2}" |
    grep -vE '^ +Start +[0-9]+:| Passed +[0-9.]+ sec$'
}

# end_to_end BINARY [PYTEST_ARGUMENT...]
end_to_end() {
  SLUICE_BINARY=$PWD/$1 "$python" -m pytest -q -n 3 "${@:2}"
}
