# @package _global_
# The bundled model: `ewt_compact` with its card. docs/english.md says how to put it in the package.
defaults: [ewt_compact, _self_]

output: outputs/english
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
