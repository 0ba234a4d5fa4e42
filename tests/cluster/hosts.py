"""Several hosts on one machine: network namespaces with no route to anything else."""

import shlex
import shutil
import subprocess
from pathlib import Path

import psutil

HERE = Path(__file__).parent
UNSHARE = ["unshare", "--net", "--mount-proc", "--pid", "--ipc", "--kill-child"]
SSH = str(HERE / "ssh.sh")
# For MPICH, and for Open MPI 4 and 5.
OVER_TCP = {
    "HYDRA_LAUNCHER": "ssh",
    "HYDRA_LAUNCHER_EXEC": SSH,
    "UCX_TLS": "tcp,self",
    "OMPI_MCA_plm_rsh_agent": SSH,
    "PRTE_MCA_plm_ssh_agent": SSH,
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "tcp,self",
}


def obstacle():
    """Why hosts cannot be made here, if they cannot."""
    if missing := [name for name in ("unshare", "nsenter", "ip") if not shutil.which(name)]:
        return f"not installed: {', '.join(missing)}"
    trial = subprocess.run([*UNSHARE, "ip", "link", "add", "type", "veth"], capture_output=True)
    return "making network namespaces needs root" if trial.returncode else None


class Hosts:
    def __init__(self, count, milliseconds=None):
        latency = [] if milliseconds is None else [str(milliseconds)]
        self._holder = subprocess.Popen(
            [*UNSHARE, "bash", HERE / "network.sh", str(count), *latency],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        if self._holder.stdout.readline() != b"ready\n":
            raise RuntimeError("the hosts could not be made")
        self._pid = psutil.Process(self._holder.pid).children()[0].pid
        self._enter = ["nsenter", f"--target={self._pid}", "--net", "--mount", "--pid", "--ipc"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._holder.communicate(timeout=60)

    def on(self, host, command, cwd="/"):
        """`command`, as it must be given to run on that host."""
        line = f"cd {shlex.quote(str(cwd))} && exec {shlex.join(map(str, command))}"
        return [*self._enter, SSH, f"node{host}", line]

    def shell(self, line):
        """Run on the switch, whose mounts every host sees."""
        command = [*self._enter, "bash", "-ec", line]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def path(self, inside):
        return Path(f"/proc/{self._pid}/root{inside}")

    def packets_sent(self, host):
        counter = "/sys/class/net/eth0/statistics/tx_packets"
        return int(self.shell(f"ip netns exec node{host} cat {counter}"))
