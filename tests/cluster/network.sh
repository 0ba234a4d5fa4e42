#!/usr/bin/env bash
# network.sh HOSTS [MILLISECONDS]: process 1 of new namespaces, with hosts node0... on a bridge
# that leads nowhere else. Given a latency, the last host's link goes through a relay.
# When standard input closes, the kernel ends every process inside and frees the namespaces.
set -euo pipefail
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs tmpfs /dev/shm
echo "127.0.0.1 localhost" > /run/hosts
mount --bind /run/hosts /etc/hosts
ip link set lo up
ip link add switch up type bridge

for ((i = 0; i < $1; i++)); do
  address=10.77.0.$((i + 1))
  echo "$address node$i" >> /run/hosts
  ip netns add "node$i"
  ip link add "port$i" up master switch type veth peer name eth0 netns "node$i"
  ip -n "node$i" address add "$address/24" dev eth0
  ip -n "node$i" link set lo up
  ip -n "node$i" link set eth0 up
done

if [ $# -gt 1 ]; then
  ip link add far up type bridge
  ip link set "port$(($1 - 1))" master far
  ip tuntap add outer mode tap
  ip tuntap add inner mode tap
  ip link set outer up master far
  ip link set inner up master switch
  vde_switch --daemon --hub --tap outer --sock /run/relay < /dev/null >&2
  sleep infinity | wirefilter -v /run/relay:tap://inner -d "$2" >&2 &
  until [ "$(ip -o link show up type tun | grep -c LOWER_UP)" = 2 ]; do sleep 0.05; done
fi

echo ready
cat > /dev/null
