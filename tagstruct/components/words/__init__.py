"""Components that label words: tags, morphology, lemmas, and any other column."""
