# A sequence labeller has no pruner.
defaults: [mst1]
