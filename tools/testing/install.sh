#!/usr/bin/env bash
# Installs the programs that the integration tests and the benchmark run, unless they are there already.
# Debian's packages go into the system, and conda-forge's into .cache/tools.
set -euo pipefail
cd "$(dirname "$0")/../.."
PATH=$PWD/.cache/tools/bin:$PATH:/usr/sbin

# missing PROGRAM:PACKAGE...: prints the packages of the programs that are not there.
missing() {
  for pair in "$@"; do command -v "${pair%%:*}" >/dev/null || echo "${pair#*:}"; done | sort -u
}

mapfile -t debian < <(missing nats-server:nats-server wrk:wrk promtool:prometheus docker-registry:docker-registry \
  chromium:chromium)
if ((${#debian[@]})); then
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  [[ $EUID == 0 ]] || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -q
  "${as_root[@]}" apt-get install -qy --no-install-recommends "${debian[@]}"
fi

# The tests compare with one release of Kubernetes, so its programs count only in .cache/tools.
mapfile -t conda < <(
  own=$PWD/.cache/tools/bin
  missing "$own"/{kube-apiserver,kube-controller-manager}:kubernetes-server=1.34.3 "$own"/kubectl:kubernetes-client=1.34.3 \
    etcd:etcd opa:opa helm:kubernetes-helm go:go-nocgo cosign:cosign crane:crane
)
if ((${#conda[@]})); then
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is needed to install these from conda-forge: ${conda[*]}" >&2
    exit 1
  fi
  # `create` would throw away what is there, and `install` needs an environment.
  if [[ -d .cache/tools/conda-meta ]]; then verb=(install --force-reinstall); else verb=(create); fi
  micromamba "${verb[@]}" -qy -p "$PWD/.cache/tools" --override-channels -c conda-forge "${conda[@]}"
fi
