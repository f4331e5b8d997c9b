# Log-likelihood with a margin (softmax-margin), under AdaGrad.
defaults: [adagrad, _self_]
lr: 0.05
cost: 1.5
floor: 1e-2
