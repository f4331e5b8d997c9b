# The biaffine dependency parser: the best tree by Eisner's chart, and then its relations. It needs an encoder.
name: biaffine
formalism: dependencies
components:  # in order; they learn with the encoder, whose file sets the passes and batch_tokens
  tokeniser: {type: tokeniser, settings: tokeniser}
  tagger: {type: dense_tagger, settings: tagger}
  phrases: {type: span, cost: 1.0}  # only if a corpus under data.more has trees
  lemmas: {type: lemmas, settings: tagger}
  full: {type: biaffine, settings: model}
labelled: null  # null follows the training data, here and in the next two
projective: null
single_root: null
passes: ???
batch_tokens: ???
joins_at: 0
