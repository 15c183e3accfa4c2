#!/bin/sh
# A study as a Slurm array, a shard for each element. The program and the folders
# must be on a file system that the nodes share.
#
#   go build -o study ./examples/study
#   sbatch examples/study/study.sbatch -tasks tasks -out results preds.jsonl
#
# An element that is requeued goes on where it stopped. Slurm does not requeue one
# that runs out of time. To submit only some elements again, say how many there were:
#
#   sbatch --export=ALL,PATCHBENCH_SHARDS=20 --array=3,7 examples/study/study.sbatch ...
#
#SBATCH --job-name=study
#SBATCH --array=0-19
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=4G
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=study-%A_%a.log

# Keep to the allocation even where Slurm does not enforce it.
export GOMAXPROCS="${SLURM_CPUS_PER_TASK:-1}"
exec "${STUDY:-./study}" "$@"
