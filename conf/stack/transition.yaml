# @package _global_
# For mst1 and mst2: a transition parser goes first, and its tree gives them features.
defaults:
  - /features@stack.features: transition
  - /optimizer@stack.optimizer: violations
  - /features/hints/graph@features
  - _self_

stack:
  name: transition
  guides: [mst1, mst2]
  beam: 4
  passes: [5, 4, 3]
  batch_tokens: ${model.batch_tokens}
  folds: [4, 4, 3]

features:
  guide: ${stack.features.full}

model:
  components:
    guide: {type: transition, before: arcs, settings: stack, beam: "${stack.beam}", shortlist: 1}
    hints: {type: hints, before: arcs}
