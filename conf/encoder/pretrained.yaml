# @package _global_
# One network over a pretrained encoder scores the parts of every component, and they learn together.
defaults:
  - override /optimizer: adamw

encoder:
  name: ${pretrained}  # a model on the Hugging Face hub, or a folder
  depths: [0.42, 0.58, 0.75, 0.92]  # the layers to mix, as shares of all; those above are cut off
  finetune: false
  finetune_lr: 5e-5
  size: 384
  recurrent_layers: 1
  dropout: 0.3

model:
  components:
    encoder:
      type: encoder
      before: ${model.each.group}
      name: ${encoder.name}
      depths: ${encoder.depths}
      finetune: ${encoder.finetune}
      finetune_lr: ${encoder.finetune_lr}
      size: ${encoder.size}
      recurrent_layers: ${encoder.recurrent_layers}
      dropout: ${encoder.dropout}
    retagger: null
    stems: null
    inflection: null
    full: {cost: 1.0, joins_at: "${oc.select:model.joins_at,0.1}"}
  each: {group: network, scorer: {type: network}, cost: 0.0}
  passes: [30, 12, 6, 4]  # by the size of the treebank
  batch_tokens: [300, 400, 600, 800]
  mix: 0.5

pruner:
  alpha: 1e-3
  floor: 1e-4
  widen: 10
  caps: {spines: 4, arcs: 5, labels: 10}
  fast: {alpha: 1e-2, caps: {spines: 2, arcs: 3, labels: 5}}
