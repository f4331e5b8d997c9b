# A sweep as one Slurm job array:  python -m tagstruct.train -m hydra/launcher=slurm pruner.alpha=1e-2,1e-3
# `output` and `cache` must be on a file system that every node sees, and that has file locks.
defaults:
  - submitit_slurm
  - _self_

name: tagstruct
partition: null
account: null
cpus_per_task: 8
mem_gb: 32
timeout_min: 240
max_num_timeout: 10  # A job that runs out of time is queued again, and goes on from its last pass.
array_parallelism: 16
stderr_to_stdout: true
