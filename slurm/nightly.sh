#!/bin/bash
# Runs the quick suite, and fails if it is slower than on the last seven good nights. Name the same
# nodes each night. Arguments go to `shakedown run`:
#   sbatch --nodelist='n[01-04]' --gpus-per-node=8 --begin=02:00 --mail-type=FAIL nightly.sh
#SBATCH --job-name=shakedown-nightly
#SBATCH --time=00:45:00
#SBATCH --exclusive --mem=0
#SBATCH --requeue --open-mode=append

# module load cuda openmpi shakedown

mkdir -p nightly/good || exit 3
tonight=nightly/job-$SLURM_JOB_ID.h5

# One task for each GPU, and no binding: each finds the cores near its GPU.
srun --mpi=pmix --cpu-bind=none --ntasks-per-node="${SLURM_GPUS_ON_NODE:-1}" \
  shakedown run --label nightly --output "$tonight" --resume "$@" || exit

# Several old runs show how much a healthy night differs from the next.
shopt -s nullglob
good=(nightly/good/*.h5)
((${#good[@]} <= 7)) || good=("${good[@]: -7}")
((${#good[@]} == 0)) || shakedown compare "${good[@]}" "$tonight" || exit

# A bad night stays out, or a regression would become the norm.
mv "$tonight" "nightly/good/$(date -u +%Y%m%dT%H%M%SZ).h5"
