# @package _global_
# The second-order dependency parser on the English Web Treebank.
defaults:
  - override /data: ewt
  - override /model: mst2

tags: given
# A large treebank needs fewer folds and passes, and takes larger steps.
tagger: {folds: 2, batch_tokens: 1200}
pruner: {folds: 3, batch_tokens: 1200}
model: {passes: 3, batch_tokens: 400}
