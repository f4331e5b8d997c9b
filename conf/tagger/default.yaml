passes: 2
batch_tokens: [400, 400, 1200]  # by the size of the treebank
folds: [4, 4, 2]  # for the jackknife; 0 turns it off
alpha: 1e-3  # a word's tags within this factor of the best are reconsidered,
cap: 5       # up to this many
