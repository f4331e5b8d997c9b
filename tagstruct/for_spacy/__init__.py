"""A parser as a spaCy component: `nlp.add_pipe("tagstruct")`, or with `config={"model": MODEL}`.

spaCy finds `make` through the package's entry point, so nothing else imports spaCy. It does so for every
pipeline, even a blank one, and so this file imports no more until the component is asked for.
"""

from typing import Any

from spacy.language import Language


@Language.factory(
    "tagstruct",
    default_config={"model": "english", "setting": "accurate", "device": "cpu", "threads": None},
    assigns=["token.tag", "token.pos", "token.morph", "token.lemma", "token.head", "token.dep", "doc.sents"],
)
def make(nlp: Language, name: str, model: str, setting: str, device: str, threads: int | None) -> Any:
    from tagstruct.for_spacy import chunks, phrases
    from tagstruct.for_spacy.pipe import Pipe

    phrases.register()
    chunks.register(nlp.vocab)
    return Pipe(model, setting, device, threads)
