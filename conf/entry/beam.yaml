# @package _global_
# In the league: the transition parser with a beam.
defaults:
  - override /model: transition
