#!/usr/bin/env bash
# Starts Ray on a Slurm job's nodes and runs one study there. From an activated environment:
#
#   sbatch clusters/slurm.sh studies/back_translation.py --preset paper --home /shared/study-home
#
# Two minutes before the time limit the study stops cleanly. Submit it again to continue.
#SBATCH --job-name=gec-study
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --gpus-per-node=4
#SBATCH --time=24:00:00
#SBATCH --signal=B:TERM@120
set -euo pipefail

RAY_TMPDIR=$(mktemp -d /tmp/gec.XXXXXX)
export RAY_TMPDIR RAY_USAGE_STATS_ENABLED=0
# The other nodes read it from ~/.ray.
ray get-auth-token --generate >/dev/null

# Ray would count the whole machine's CPUs. Other jobs' Rays may be on it too, so no port is fixed.
node=(ray start --block --num-cpus="$SLURM_CPUS_PER_TASK"
  --min-worker-port=0 --max-worker-port=0 --dashboard-agent-listen-port=0)
each=(srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --ntasks-per-node=1)

"${each[@]}" --nodes=1 --ntasks=1 --nodelist="$SLURMD_NODENAME" \
  "${node[@]}" --head --port=0 --include-dashboard=false &
until [ -s "$RAY_TMPDIR/ray/ray_current_cluster" ]; do
  kill -0 $! # ends the job if the head has failed
  sleep 1
done
address=$(<"$RAY_TMPDIR/ray/ray_current_cluster")

others=$((SLURM_JOB_NUM_NODES - 1))
if ((others)); then
  "${each[@]}" --nodes=$others --ntasks=$others --exclude="$SLURMD_NODENAME" \
    "${node[@]}" --address="$address" &
fi

# The study gets Slurm's signal and gives the job its exit code. Slurm then ends the nodes.
exec python "$@" --address "$address"
