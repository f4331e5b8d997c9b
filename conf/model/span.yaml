# The span parser: the best bracketing by CKY, and then its labels. It needs an encoder.
defaults: [/components/text@components, _self_]

name: span
formalism: phrases
components:  # in order; the taggers and the parser learn with the encoder, by the keys under `model`
  functions: {type: functions, settings: functions, when: "${model.function_tags}"}
  tagger: {type: dense_tagger, settings: tagger}
  full: {type: span, settings: model}
regular_adjunction: true
function_tags: false  # learn to write NP-SBJ for NP
passes: 1  # The file in conf/encoder/ replaces passes, batch_tokens and mix.
batch_tokens: 1000
mix: 0.0
joins_at: 0
