# The perceptron for a transition parser. Its steps are small, since a move has over a hundred features.
defaults: [perceptron, _self_]
lr: 0.05
cost: 3.0
