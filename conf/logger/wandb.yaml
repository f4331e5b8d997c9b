# Results also go to Weights & Biases, as one run a job.
name: wandb
project: tagstruct
entity: null  # null: the account's default
group: null   # null: the sweep's folder
tags: []
mode: null    # online, offline or disabled; null: $WANDB_MODE, or else online. With no API key it is offline.
sentences: false  # whether to send the ten worst dev parses, with their words
