"""From an artist's words to the class whose silhouette suits them."""

import re

import torch
from torch import Tensor, nn

from ..loading.models import Models
from ..vocabulary.classes import BY_NAME, Category
from ..vocabulary.names import KNOWN, look_up, words_of
from .look_alikes import LOOK_ALIKES

TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

_SHAPED = KNOWN | {word: BY_NAME[name] for word, name in LOOK_ALIKES.items()}
_AFTER_SUBJECT = re.compile(r",|\b(?:with|on|in|at|of|and|by|near|under|from|that|wearing|holding|riding|carrying)\b")


def nearest_class(text: str, models: Models) -> Category:
    """The class of the subject of `text`: "an orange cat on a chair" is a cat, and a lantern is shaped like a vase.

    Text with no word from the lexicon takes the lexicon's closest word by a sentence embedding.
    """
    for clause in _AFTER_SUBJECT.split(text.casefold()):
        words = words_of(clause)
        for end in range(len(words), 0, -1):
            for phrase in (" ".join(words[start:end]) for start in range(max(end - 2, 0), end)):
                is_colour = phrase == "orange" and end < len(words)
                if not is_colour and (category := look_up(phrase, _SHAPED)):
                    return category
    with torch.no_grad():
        meanings = models.get(TEXT_MODEL, lambda: _Meanings(models))
        return list(_SHAPED.values())[int((meanings.lexicon @ meanings([text])[0]).argmax())]


class _Meanings(nn.Module):
    lexicon: Tensor

    def __init__(self, models: Models) -> None:
        from transformers import AutoModel, AutoTokenizer

        super().__init__()
        self.tokenizer = models.pretrained(AutoTokenizer, TEXT_MODEL)
        self.body = models.pretrained(AutoModel, TEXT_MODEL).requires_grad_(False)
        self.register_buffer("lexicon", self(list(_SHAPED)))

    def forward(self, texts: list[str]) -> Tensor:
        tokens = self.tokenizer(texts, padding=True, truncation=True, return_tensors="pt").to(self.body.device)
        states = self.body(**tokens).last_hidden_state * tokens["attention_mask"][..., None]
        return nn.functional.normalize(states.sum(1), dim=1)
