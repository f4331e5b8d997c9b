# Softmax-margin under AdaGrad, with the values that suit model=chain.
defaults: [margin, _self_]
lr: 0.1
initial_accumulator_value: 0.01
cost: 3.0
floor: 0.05
average: false
decay: true
