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
  dropout: [0.45, 0.45, 0.25, 0.1]  # by the size of the treebank, with any text that a teacher has parsed
  hiding: [4, 4, 2, 0]
  recasing: 0.0    # the share of the sentences that training reads in another letter case
  imitation: 4.0   # the weight of a teacher's vectors, if there is a teacher

model:
  components:
    imitation: {type: imitation, before: network, imitation: "${encoder.imitation}"}
    encoder:
      type: compact_encoder
      before: network
      size: ${encoder.size}
      recurrent_layers: ${encoder.recurrent_layers}
      features: ${encoder.features}
      dropout: ${encoder.dropout}
      hiding: ${encoder.hiding}
      recasing: ${encoder.recasing}
  passes: [60, 60, 20, 10]
  batch_tokens: [400, 800, 1000, 1500]
