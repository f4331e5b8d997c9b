# The span parser: the best bracketing by CKY, and then its labels. It needs an encoder.
name: span
formalism: phrases
components:  # in order; they learn with the encoder, whose file sets the passes and batch_tokens
  tokeniser: {type: tokeniser, settings: tokeniser}
  functions: {type: functions, settings: functions, when: "${model.function_tags}"}
  tagger: {type: dense_tagger, settings: tagger}
  full: {type: span, settings: model}
regular_adjunction: true
function_tags: false  # learn to write NP-SBJ for NP
passes: ???
batch_tokens: ???
joins_at: 0
