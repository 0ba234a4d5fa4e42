#!/usr/bin/env bash
# qsub -v EXPERIMENT=ring.toml,OUT=runs/ring launch/pbs.sh
#
# PBS gives no warning before its time limit, so the run stops itself after LIMIT seconds, which
# must be less than the walltime below. The script then submits itself again, with the resources
# written here. Submit it with dtsa and mpiexec on the PATH. It has not met a real PBS.
#PBS -N dtsa
#PBS -l select=1:ncpus=4:mpiprocs=4
#PBS -l walltime=01:00:00
#PBS -j oe
#PBS -V
set -u
script=$(realpath "$0")
cd "$PBS_O_WORKDIR" || exit
export EXPERIMENT=${EXPERIMENT:?give it with qsub -v} OUT=${OUT:?give it with qsub -v}
export LIMIT=${LIMIT:-3300}

summary() {
  [ ! -f "$OUT/summary.json" ] ||
    python3 -c 'import json, sys; print(json.load(sys.stdin)[sys.argv[1]])' "$1" < "$OUT/summary.json"
}

before=$(summary iterations)
mpiexec -n "$(wc -l < "$PBS_NODEFILE")" --hostfile "$PBS_NODEFILE" \
  dtsa run "$EXPERIMENT" --out "$OUT" --resume --set time_limit_seconds="$LIMIT"
code=$?

# With no new step, "stopped" is an earlier job's word. A signal, as from qdel, is final.
if [ "$(summary status)" = stopped ] && [ "$(summary iterations)" != "$before" ] &&
  [[ $(summary reason) == *time* ]]; then
  exec qsub -v EXPERIMENT,OUT,LIMIT "$script"
fi
exit "$code"
