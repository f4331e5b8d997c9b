passes: 2
batch_tokens: 400
folds: 4     # for the jackknife; 0 turns it off
alpha: 1e-3  # a word's tags within this factor of the best are reconsidered,
cap: 5       # up to this many
