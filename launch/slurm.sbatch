#!/usr/bin/env bash
# sbatch [OPTIONS] launch/slurm.sbatch EXPERIMENT.toml OUT [--set KEY=VALUE]...
#
# Saves just before the time limit, requeues itself, and resumes, until the run has ended.
# Submit it with dtsa on the PATH. With Open MPI, first `export SLURM_MPI_TYPE=pmix`.
#SBATCH --job-name=dtsa
#SBATCH --ntasks=4
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -u
usage="usage: sbatch slurm.sbatch EXPERIMENT.toml OUT [--set KEY=VALUE]..."
experiment=${1:?$usage} out=${2:?$usage}
shift 2

summary() {
  [ ! -f "$out/summary.json" ] ||
    python3 -c 'import json, sys; print(json.load(sys.stdin)[sys.argv[1]])' "$1" < "$out/summary.json"
}

before=$(summary iterations)
srun --mpi="${SLURM_MPI_TYPE:-pmi2}" --kill-on-bad-exit \
  dtsa run "$experiment" --out "$out" --resume "$@" &
step=$!
cancelled=
trap 'kill -USR1 "$step"' USR1
trap 'cancelled=yes' TERM
# A trap ends `wait` early; the last one only collects the status.
while kill -0 "$step" 2> /dev/null; do wait "$step"; done
wait "$step"
code=$?

status=$(summary status)
echo "Job $SLURM_JOB_ID, start $((${SLURM_RESTART_COUNT:-0} + 1)): status ${status:-none}, exit $code."
case $status in
  stopped)
    # With no new step, that word is an earlier job's, and this one failed to start.
    if [ -z "$cancelled" ] && [ "$(summary iterations)" != "$before" ]; then
      exec scontrol requeue "$SLURM_JOB_ID"
    fi ;;
  running) echo "The run was cut short. Submit the same command to go on from its last checkpoint." ;;
esac
exit "$code"
