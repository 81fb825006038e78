#!/bin/bash
# Accepts the nodes of one job. Arguments go to `shakedown accept`:
#   sbatch --partition=new --nodes=64 --gpus-per-node=8 acceptance.sh --contract h100.toml
#SBATCH --job-name=shakedown-accept
#SBATCH --time=01:00:00
# Whole nodes, as one that is only partly allocated cannot pass.
#SBATCH --exclusive --mem=0
# A node that dies must not cost the others their verdict.
#SBATCH --no-kill
# Two minutes' notice of the time limit, to write the verdict so far.
#SBATCH --signal=B:USR1@120
#SBATCH --requeue --open-mode=append

# module load cuda openmpi shakedown

results=accept-$SLURM_JOB_ID
echo "To see which nodes would be drained afterwards: shakedown drain $results/run.h5"

# Not under srun, as it starts its own steps. With exec it gets the signals, and its verdict is the
# job's exit code. --resume starts a new run, or goes on after a requeue.
exec shakedown accept --output "$results" --resume "$@"
