# @package _global_
# A pretrained transformer under a BiLSTM.
defaults:
  - /components/network
  - _self_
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
      before: network
      name: ${encoder.name}
      depths: ${encoder.depths}
      finetune: ${encoder.finetune}
      finetune_lr: ${encoder.finetune_lr}
      size: ${encoder.size}
      recurrent_layers: ${encoder.recurrent_layers}
      dropout: ${encoder.dropout}
  passes: [30, 12, 6, 4]  # by the size of the treebank
  batch_tokens: [300, 400, 600, 800]
