# @package _global_
# The bundled model. docs/english.md says how to put it in the package.
defaults: [ewt_compact, _self_]

output: outputs/english
data:
  lexicon: wordnet
  more:
    gum: {_target_: tagstruct.treebank.corpora.english.gum}
    craft: {_target_: tagstruct.treebank.corpora.english.craft_phrases, articles: 10}
    craft_text: {_target_: tagstruct.treebank.corpora.english.craft_text}
student:
  teacher_settings: [encoder=pretrained, "encoder.depths=[0.33,0.5,0.58,0.67]", model.passes=10]
  gold_weight: 2
  variants: {unpunctuated: 0.06, terse: 0.08, imperative: 0.08}
encoder: {recasing: 0.3}
model: {passes: 20}
features:
  tokeniser: {bits: 21}
card:
  language: en
  licence: cc-by-sa-4.0
  notes: >
    Its dependencies are from the Universal Dependencies English Web Treebank (Silveira, Dozat, de Marneffe,
    Bowman, Connor, Bauer and Manning 2014, and the treebank's later contributors), whose licence it shares.
    That licence, CC BY-SA 4.0, covers the annotations. The texts are from the web, by way of the Linguistic
    Data Consortium, and Google, Yahoo!, the University of Pennsylvania or their authors may hold rights in them.

    Its dependencies and phrases are also from six genres of GUM (Zeldes 2017, and the annotators listed at
    https://gucorpling.org/gum/; annotations CC BY 4.0): academic papers and court transcripts (CC BY 4.0),
    Wikipedia biographies and Wikivoyage guides (CC BY-SA 3.0), and Wikinews reports and interviews (CC BY 2.5).
    GUM's phrase trees are a parser's output from gold tags, so a score on them is agreement with that parser.

    Its phrases, sentences and tokens are also from the Colorado Richly Annotated Full Text corpus (CRAFT;
    Verspoor et al. 2012; CC BY 3.0). It has never read the Wall Street Journal.

    It also learned from model-labelled text, which a parser over RoBERTa (Liu et al. 2019; MIT licence) analysed:
    the Manually Annotated Sub-Corpus of the American National Corpus (Ide et al. 2008; free for commercial use),
    and State of the Union addresses and fiction from Project Gutenberg, which are in the public domain.

    It is weakest on conversation, on headlines and other terse text, and on text with no punctuation.

    Its list of lemmas and irregular forms is from WordNet, whose licence asks for this notice.
    WordNet 3.0 Copyright 2006 by Princeton University. All rights reserved.
    THIS SOFTWARE AND DATABASE IS PROVIDED "AS IS" AND PRINCETON UNIVERSITY MAKES NO REPRESENTATIONS OR
    WARRANTIES, EXPRESS OR IMPLIED. BY WAY OF EXAMPLE, BUT NOT LIMITATION, PRINCETON UNIVERSITY MAKES NO
    REPRESENTATIONS OR WARRANTIES OF MERCHANTABILITY OR FITNESS FOR ANY PARTICULAR PURPOSE OR THAT THE USE OF
    THE LICENSED SOFTWARE, DATABASE OR DOCUMENTATION WILL NOT INFRINGE ANY THIRD PARTY PATENTS, COPYRIGHTS,
    TRADEMARKS OR OTHER RIGHTS. The name of Princeton University or Princeton may not be used in advertising or
    publicity pertaining to distribution of the software and/or database. Title to copyright in this software,
    database and any associated documentation shall at all times remain with Princeton University and LICENSEE
    agrees to preserve same.
