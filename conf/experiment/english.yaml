# @package _global_
# The bundled model. docs/english.md says how to put it in the package.
defaults: [ewt_compact, _self_]

output: outputs/english
data:
  lexicon: wordnet
  more:
    gum: {_target_: tagstruct.treebank.corpora.english.gum}
    craft: {_target_: tagstruct.treebank.corpora.english.craft_phrases, articles: 10}
    craft_text: {_target_: tagstruct.treebank.corpora.english.craft_text, articles: 20}
student:
  teacher_settings: [encoder=pretrained, "encoder.depths=[0.33,0.5,0.58,0.67]", model.passes=10]
  gold_weight: 2
  variants: {unpunctuated: 0.06, terse: 0.08, imperative: 0.08}
encoder: {recasing: 0.3}
card:
  language: en
  licence: cc-by-sa-4.0
  notes: >
    It learned from the Universal Dependencies English Web Treebank (Silveira, Dozat, de Marneffe, Bowman,
    Connor, Bauer and Manning 2014, and the treebank's later contributors; CC BY-SA 4.0), whose licence it shares.

    It also learned from model-labelled text, which a parser over RoBERTa (Liu et al. 2019; MIT licence) analysed:
    the Manually Annotated Sub-Corpus of the American National Corpus (Ide et al. 2008; free for commercial use),
    and State of the Union addresses and fiction from Project Gutenberg, which are in the public domain.

    On 15,000 words of fiction by authors that it has not read, 91% of its labelled arcs are the same as that
    parser's; of the linear model's, 80% are. This is agreement with a model, and not accuracy.
