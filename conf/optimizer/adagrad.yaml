# Log-likelihood. `cost`, `floor` and `average` belong to the loss, and the rest to torch's optimizer.
_target_: torch.optim.Adagrad
lr: 0.15
initial_accumulator_value: 0.1
cost: 0.0
floor: 1e-3
average: true
