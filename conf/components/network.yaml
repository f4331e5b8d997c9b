# @package _global_
# What both encoders do to a model: one network scores the parts of every component, and they learn together.
model:
  components:
    retagger: null
    stems: null
    inflection: null
    full: {cost: 1.0, joins_at: "${oc.select:model.joins_at,0.1}"}
  each: {group: network, scorer: {type: network}, cost: 0.0}
  mix: 0.5

pruner:
  alpha: 1e-3
  floor: 1e-4
  widen: 10
  caps: {spines: 4, arcs: 5, labels: 10}
  fast: {alpha: 1e-2, caps: {spines: 2, arcs: 3, labels: 5}}
