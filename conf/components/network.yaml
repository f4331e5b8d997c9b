# @package _global_
# What both encoders do to a model. Its taggers, pruners and parser learn together, as the group `network`.
encoder:
  scorer: {type: network}  # for each of them that names no other

model:
  components:
    retagger: null
    stems: null
    inflection: null
    full: {cost: 1.0, joins_at: "${oc.select:model.joins_at,0.1}"}
  mix: 0.5

pruner:
  alpha: 1e-3
  floor: 1e-4
  widen: 10
  caps: {spines: 4, arcs: 5, labels: 10}
  fast: {alpha: 1e-2, caps: {spines: 2, arcs: 3, labels: 5}}
