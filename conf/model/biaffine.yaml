# The biaffine dependency parser: the best tree by Eisner's chart, and then its relations. It needs an encoder.
defaults: [/components/text@components, _self_]

name: biaffine
formalism: dependencies
components:  # in order; the taggers and the parser learn with the encoder, by the keys under `model`
  tagger: {type: dense_tagger, settings: tagger}
  phrases: {type: span, cost: 1.0}  # only if a corpus under data.more has trees
  lemmas: {type: lemmas, settings: tagger}
  full: {type: biaffine, settings: model}
labelled: null  # null follows the training data, here and in the next two
projective: null
single_root: null
passes: 1  # The file in conf/encoder/ replaces passes, batch_tokens and mix.
batch_tokens: 1000
mix: 0.0
joins_at: 0
