#!/usr/bin/env bash
# Installs the programs that the integration tests and the benchmark run, unless they are there already.
# Debian's packages go into the system, and conda-forge's into .cache/tools.
set -euo pipefail
cd "$(dirname "$0")/../.."
PATH=$PWD/.cache/tools/bin:$PATH:/usr/sbin

missing() {
  for name in "$@"; do command -v "$name" >/dev/null || return 0; done
  return 1
}

if missing nats-server wrk promtool docker-registry chromium; then
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  [[ $EUID == 0 ]] || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -q
  "${as_root[@]}" apt-get install -qy --no-install-recommends nats-server wrk prometheus docker-registry chromium
fi

if missing kube-apiserver kube-controller-manager kubectl etcd opa helm go cosign; then
  if missing micromamba; then
    echo 'micromamba is needed to install kube-apiserver, etcd, opa, helm, go and cosign from conda-forge.' >&2
    exit 1
  fi
  micromamba create -qy -p "$PWD/.cache/tools" --override-channels -c conda-forge \
    kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd opa kubernetes-helm go-nocgo cosign
fi
