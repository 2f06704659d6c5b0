"""Other detectors, on small instances of their architectures whose answers are set by hand."""

import json
import string

import numpy as np
import pytest
import torch
import transformers as T
from flat_scenes import FlatScene

from imcomplete_core.errors import ImCompleteError
from imcomplete_core.image.geometry import Box
from imcomplete_core.jobs.select import select
from imcomplete_core.loading.models import ModelChoice, Models
from imcomplete_core.perception.detector import detect
from imcomplete_core.perception.other_detectors import detect_words
from imcomplete_core.vocabulary.classes import BY_NAME

PHOTO = np.full((100, 200, 3), 0.5, np.float32)
WIDTHS = {"d_model": 32, "encoder_hidden_dim": 32, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32, "decoder_layers": 2}
LAYERS = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}


def answering(monkeypatch, kind, **answers):
    """The model still runs, but its outputs are replaced."""
    forward = kind.forward

    def replaced(self, **inputs):
        outputs = forward(self, **inputs)
        for name, value in answers.items():
            outputs[name][:] = torch.tensor(value)
        return outputs

    monkeypatch.setattr(kind, "forward", replaced)


@pytest.mark.parametrize("family", ["RTDetrV2", "DFine"])
def test_another_detectors_labels_and_boxes_become_ours(family, tmp_path, monkeypatch):
    stages = {"depths": [1] * 4, "hidden_sizes": [8, 16, 24, 32], "out_indices": [2, 3, 4]}
    config = getattr(T, f"{family}Config")(
        backbone_config=T.RTDetrResNetConfig(embedding_size=8, **stages),
        encoder_in_channels=[16, 24, 32],
        decoder_in_channels=[32] * 3,
        num_queries=2,
        id2label={0: "lamp", 1: "sofa"},
        **WIDTHS,
    )
    kind = getattr(T, f"{family}ForObjectDetection")
    kind(config).save_pretrained(tmp_path)
    T.RTDetrImageProcessor(size={"height": 64, "width": 64}).save_pretrained(tmp_path)
    answering(monkeypatch, kind, logits=[[5.0, -5], [-5, 0.5]], pred_boxes=[0.5, 0.5, 0.2, 0.4])
    (found,) = detect(PHOTO, Models(ModelChoice(detector=str(tmp_path)), "cpu"))
    assert found.category == BY_NAME["couch"].id and found.box == Box(80, 30, 120, 70)
    with pytest.raises(ImCompleteError, match="not a zero-shot detector"):
        detect_words(PHOTO, "lamp", Models(ModelChoice(word_detector=str(tmp_path)), "cpu"))


def test_a_word_detector_finds_other_words_and_narrower_ones(tmp_path, monkeypatch):
    tokens = [
        *string.ascii_lowercase,
        *(f"{each}</w>" for each in string.ascii_lowercase),
        "<|startoftext|>",
        "<|endoftext|>",
    ]
    (tmp_path / "vocab.json").write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    (tmp_path / "merges.txt").write_text("#version: 0.2\n")
    tokenizer = T.CLIPTokenizer.from_pretrained(tmp_path, model_max_length=16)
    T.Owlv2Processor(T.Owlv2ImageProcessor(size={"height": 32, "width": 32}), tokenizer).save_pretrained(tmp_path)
    vision = LAYERS | {"image_size": 32, "patch_size": 16}
    config = T.Owlv2Config(text_config=LAYERS | {"vocab_size": len(tokens)}, vision_config=vision, projection_dim=16)
    T.Owlv2ForObjectDetection(config).save_pretrained(tmp_path)
    # Fractions of the picture padded to 500 by 500: a box, its duplicate, and two faint ones.
    boxes = [[0.25, 0.3, 0.1, 0.2], [0.25, 0.31, 0.1, 0.2], [0.7, 0.3, 0.1, 0.2], [0.5, 0.5, 1, 1]]
    answering(monkeypatch, T.Owlv2ForObjectDetection, logits=[[1.0], [0.5], [-3], [-3]], pred_boxes=boxes)
    scene = FlatScene(monkeypatch, ("person", (100, 100, 150, 200)), ("person", (325, 100, 375, 200)))
    models = Models(ModelChoice(word_detector=str(tmp_path)), "cpu")
    for words in ("lamp post", "boy"):
        found = select(scene.picture, names=f"the {words}", shadows=False, models=models)
        assert scene.taken(found.mask) == [0] and [each.name for each in found.objects] == [words]
        assert not found.report.notes
