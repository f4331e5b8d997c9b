# @package _global_
# For the transition parser: mst2 goes first, and its tree gives it features.
defaults:
  - /features@stack.features: mst2
  - /optimizer@stack.optimizer: margin
  - /features/hints/transition@features
  - _self_

stack:
  name: mst2
  guides: [transition]
  passes: [4, 4, 3]
  batch_tokens: ${model.batch_tokens}
  folds: [4, 4, 3]

features:
  arcs: ${stack.features.arcs}
  labels: ${stack.features.labels}
  guide: ${stack.features.full}

model:
  components:
    arcs: {type: arcs, before: full, settings: pruner}
    labels: {type: labels, before: full, settings: pruner}
    guide: {type: second_order, before: full, settings: stack, shortlist: 1}
    hints: {type: hints, before: full}
