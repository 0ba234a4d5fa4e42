#!/usr/bin/env bash
# Stands in for ssh between the hosts of network.sh. Only node0 sees the folders in $HIDDEN.
set -euo pipefail
while [[ $1 == -* ]]; do shift; done
export host=$1
shift
exec ip netns exec "$host" unshare --uts bash -ec '
  hostname "$host"
  if [ "$host" != node0 ]; then
    IFS=: read -ra folders <<< "${HIDDEN:-}"
    for folder in "${folders[@]}"; do mount -t tmpfs tmpfs "$folder"; done
    cd /
  fi
  exec bash -c "$0"' "$*"
