# Log-likelihood under Adam, for a neural scorer. Each step touches every weight.
_target_: torch.optim.Adam
lr: 2e-3
cost: 0.0
floor: 0.0
average: false
