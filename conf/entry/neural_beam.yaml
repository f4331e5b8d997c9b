# @package _global_
# In the league: the transition parser with a beam, over a pretrained encoder.
defaults:
  - override /model: transition
  - override /encoder: pretrained

model: {beam: 8}
