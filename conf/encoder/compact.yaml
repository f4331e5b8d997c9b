# @package _global_
# An embedding bag over hashed features of each word, under a small BiLSTM. It needs no pretrained model.
defaults:
  - /components/network
  - _self_
  - override /optimizer: compact

encoder:
  size: 256
  recurrent_layers: 2
  features: 40000  # the most that have an embedding
  dropout: 0.1
  imitation: 4.0   # the weight of a teacher's vectors, if there is a teacher

model:
  components:
    imitation: {type: imitation, before: "${model.each.group}", imitation: "${encoder.imitation}"}
    encoder:
      type: compact_encoder
      before: ${model.each.group}
      size: ${encoder.size}
      recurrent_layers: ${encoder.recurrent_layers}
      features: ${encoder.features}
      dropout: ${encoder.dropout}
  passes: [60, 30, 15, 10]  # by the size of the treebank
  batch_tokens: [400, 600, 1000, 1500]
