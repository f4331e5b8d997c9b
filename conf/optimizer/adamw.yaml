# Softmax-margin under AdamW, with clipping, warm-up and decay: the learner for an encoder's network.
_target_: torch.optim.AdamW
lr: 2e-3
betas: [0.9, 0.98]
weight_decay: 0.01
fused: true
cost: 1.5
floor: 0.0
average: false
clip: 5.0
warmup: 0.05
decay: true
accumulate: 1
