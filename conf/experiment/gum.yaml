# @package _global_
# The TAG parser on the GUM corpus: English of many genres, whose trees are a parser's output.
defaults:
  - override /data: gum

# A large treebank needs fewer folds and passes, and takes larger steps.
tagger: {folds: 2, batch_tokens: 1200}
pruner: {folds: 3, batch_tokens: 1200, floor: 1e-3}
model: {passes: 2, batch_tokens: 400}
