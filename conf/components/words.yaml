# What every dependency parser starts with. Those with nothing to learn from the treebank are left out.
defaults: [text, _self_]

stems: {type: stems}
tagger: {type: tagger, settings: tagger}
retagger: {type: retagger, settings: tagger}
morphology: {type: morphology, settings: tagger}
inflection: {type: morphology, settings: tagger}
lemmas: {type: lemmas, settings: tagger}
