#!/bin/bash
# Strong and weak scaling on 1, 2, 4, ... of the job's GPUs, with a figure of each. Arguments go to
# `shakedown scale`:
#   sbatch --nodes=16 --gpus-per-node=8 scaling.sh stencil2d cg
#SBATCH --job-name=shakedown-scaling
#SBATCH --time=01:00:00
#SBATCH --exclusive --mem=0
#SBATCH --requeue --open-mode=append

# module load cuda openmpi shakedown

# Each count is a part of this one allocation, so all meet the same nodes and switches.
for mode in strong weak; do
  results=scaling-$SLURM_JOB_ID-$mode
  srun --mpi=pmix --cpu-bind=none --ntasks-per-node="${SLURM_GPUS_ON_NODE:-1}" \
    shakedown scale "${@:-parallel.*}" --mode "$mode" \
    --output "$results.h5" --plot "$results.svg" --resume || exit
done
