# The templates of the components that give fine tags, features and lemmas.
tagger:
  tag:
    relatives:
      - token.{stem,stem_tag,stem_tags} + tag
      - token.stem_tag + token.{ending,case} + tag
retagger:
  tag:
    relatives:
      - token.{stem,stem_tags} + tag
      - token.stem_tag + token.ending + tag
morphology:
  bits: 22
  reading:
    spelling:
      - token.{word,suffix1,suffix2,suffix3,suffix4,prefix2} + reading
      - reading
      - token.{word,suffix2,suffix3,shape} + reading.fine
      - token.stem_tag + token.ending + {reading,reading.fine}
      - token.tag + token.doubt + reading.tag
      - token.tag + {reading.tag,reading.fine}
    context:
      - token.{tag,frequent}[{-1,+1}] + {reading,reading.fine}
      - token.{word,suffix2} + token.{tag,word}[{-1,+1}] + reading.fine
      - token.{word,tag}[{-2,+2}] + reading.fine
      - token.tag[-1] + token.tag[{-2,+1}] + reading.fine
      - token.{verb_before,verb_word_before} + reading.fine
  value:
    spelling:
      - token.{word,shape,prefix1,prefix2,prefix3,prefix4} + value
      - value
      - token.{suffix1,suffix2,suffix3,suffix4,suffix5} + value
      - token.tag + {token.suffix1,token.suffix2,token.suffix3,} + value
      - token.stem + value
      - token.stem_tag + token.ending + value
    context:
      - token.{word,tag,suffix1,suffix2,suffix3}[{-1,+1}] + token.tag + value
      - token.{word,tag,suffix2}[{-2,+2}] + token.tag + value
      - token.{word,suffix2} + token.{word,tag}[{-1,+1}] + value
      - token.tag + token.{verb_word_before,marker_before} + value
inflection:
  bits: 22
  reading:
    own:
      - token.{word,suffix2,suffix3} + reading
      - token.reading + {token.rival,} + reading
      - token.tag + {token.doubt,} + reading.tag
      - token.{word,suffix3} + reading.fine
    context:
      - token.reading[{-1,+1}] + reading
      - token.{reading,word}[{-1,+1}] + reading.fine
      - token.{word,tag} + token.fine[{-1,+1}] + reading.fine
      - token.fine[-1] + token.fine[{-2,+1}] + reading.fine
      - token.fine[+1] + token.fine[+2] + reading.fine
  value:
    own:
      - token.{word,suffix1,suffix2,suffix3,suffix4,reading,rival} + value
      - token.stem + value
    context:
      - token.tag + token.{reading,word}[{-2,-1,+1,+2}] + value
      - token.tag + token.tag[-1] + token.{Case,Gender,Number,Person}[-1] + value
      - token.tag + token.tag[+1] + token.{Case,Gender,Number,Person}[+1] + value
      - token.tag + token.agreement[{-2,+2}] + value
      - token.{word,suffix2} + token.agreement[{-1,+1}] + value
lemmas:
  bits: 21
  lemma:
    edits:
      - token.{common,suffix1,suffix2,suffix3,suffix4,suffix5,prefix2,tag} + edit
      - edit
      - token.{tag,morphology} + token.{suffix1,suffix2,suffix3,case} + edit
      - token.{fine,morphology,feature1,feature2,reading} + edit
      - token.frequent + token.reading + edit
    casing:
      - token.tag + token.{shape,case,common} + casing
      - token.case + token.{tag,shape}[-1] + token.tag + casing
      - token.case + token.{suffix2,morphology,fine} + casing
    evidence:
      - "{token.tag,token.case,} + evidence"
      - "{token.tag,} + evidence.{seen,relatives,spelt,listed}"
      - evidence.{seen,relatives} + edit
      - token.case + evidence.{seen,spelt} + casing
