# @package _global_
# In the league: mst2 over a pretrained encoder.
defaults:
  - override /model: mst2
  - override /encoder: pretrained
