# What every model shares. Templates are listed by component, type of part and a name of your choice.
# docs/features.md has the notation.
defaults: [tokeniser, _self_]

tag_classes:
  verb: "[Vv].*|MD|AUX|AD[ILT]"
  comma: ",|:|PUNCT|PU|PUNT.*|\\$,|Fc"
  conjunction: "CC|C?CONJ|KON|LOT|cc"
lexicon: {common: 3, frequent: 20}
