"""Other people's models in place of ours. Their real weights are not at hand, so each is a small random instance."""

import numpy as np
import pytest
import torch
import transformers as T

from imcomplete_core.errors import ImCompleteError
from imcomplete_core.image.geometry import Box
from imcomplete_core.image.regions import Region
from imcomplete_core.loading.models import ModelChoice, Models
from imcomplete_core.perception.depth import estimate_depth
from imcomplete_core.perception.scene import read_scene
from imcomplete_core.planning.planner import make_plan
from imcomplete_core.vocabulary.classes import BY_NAME, CATEGORIES, UNKNOWN

PHOTO = np.random.default_rng(0).integers(0, 255, (96, 128, 3), np.uint8)
HOLE = Region(Box(10, 10, 40, 40), np.ones((30, 30), bool))
NAMES = {index: category.name for index, category in enumerate(CATEGORIES)}
SMALL = {"shortest_edge": 64, "longest_edge": 64}


def resnet():
    stages = [f"stage{n}" for n in range(1, 5)]
    return T.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16, 32, 64], depths=[1] * 4, out_features=stages)


def detr():
    sizes = {"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16, "d_model": 128}
    model = T.DetrForSegmentation(T.DetrConfig(backbone_config=resnet(), num_queries=1, num_labels=250, **sizes))
    return model, T.DetrImageProcessor(size=SMALL), model.detr.class_labels_classifier


def mask2former():
    sizes = {"encoder_layers": 1, "decoder_layers": 2, "encoder_feedforward_dim": 16, "dim_feedforward": 16}
    widths = {"feature_size": 32, "mask_feature_size": 32, "hidden_dim": 32}
    config = T.Mask2FormerConfig(backbone_config=resnet(), num_queries=1, id2label=NAMES, **sizes, **widths)
    model = T.Mask2FormerForUniversalSegmentation(config)
    return model, T.Mask2FormerImageProcessor(size=SMALL), model.class_predictor


def eomt():
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "num_blocks": 1, "image_size": 64}
    model = T.EomtForUniversalSegmentation(T.EomtConfig(num_queries=1, id2label=NAMES, **sizes))
    return model, T.EomtImageProcessor(size=SMALL, do_pad=True), model.class_predictor


@pytest.mark.parametrize("name", ["horse", "wall-other-merged"])
@pytest.mark.parametrize("build", [detr, mask2former, eomt])
def test_a_panoptic_model_is_read_into_coco_ids(build, name, tmp_path):
    torch.manual_seed(0)
    model, processor, classifier = build()
    category = BY_NAME[name]
    with torch.no_grad():
        classifier.bias[category.id if build is detr else CATEGORIES.index(category)] = 100
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    models = Models(ModelChoice(segmenter=str(tmp_path)), "cpu")

    def whole_frame(module, inputs, outputs):
        for key in ("pred_masks", "masks_queries_logits"):
            if key in outputs and "loss_dict" not in outputs:
                outputs[key].fill_(5)

    with torch.nn.modules.module.register_module_forward_hook(
        lambda module, *rest: whole_frame(module, *rest) if type(module) is type(model) else None
    ):
        scene = read_scene(PHOTO, [HOLE], models)
    assert np.array_equal(scene.labels, np.where(HOLE.on(Box.of(scene.size)), UNKNOWN, category.id))
    assert [(i.category, i.box) for i in scene.instances] == ([(19, Box(0, 0, 128, 96))] if name == "horse" else [])
    assert make_plan(scene, models).holes[0].new_object


def test_a_model_that_is_not_panoptic_is_refused():
    with pytest.raises(ImCompleteError, match="not a panoptic model"):
        read_scene(PHOTO, [HOLE], Models(ModelChoice(segmenter="facebook/detr-resnet-50"), "cpu"))


def test_depth_anything_is_turned_so_that_far_is_one(tmp_path):
    stages = [f"stage{n}" for n in range(1, 5)]
    backbone = T.Dinov2Config(
        hidden_size=16, num_hidden_layers=4, num_attention_heads=2, out_features=stages, reshape_hidden_states=False
    )
    sizes = {"reassemble_hidden_size": 16, "neck_hidden_sizes": [8] * 4, "fusion_hidden_size": 8, "head_hidden_size": 8}
    T.DepthAnythingForDepthEstimation(T.DepthAnythingConfig(backbone_config=backbone, **sizes)).save_pretrained(
        tmp_path
    )
    T.DPTImageProcessor(size={"height": 56, "width": 56}).save_pretrained(tmp_path)

    def nearer_at_the_bottom(module, inputs, outputs):
        if isinstance(module, T.DepthAnythingForDepthEstimation):
            outputs.predicted_depth[:] = torch.arange(56.0)[:, None]

    with torch.nn.modules.module.register_module_forward_hook(nearer_at_the_bottom):
        depth = estimate_depth(PHOTO / np.float32(255), Models(ModelChoice(depth=str(tmp_path)), "cpu"))
    assert depth.shape == (96, 128)
    assert depth[0].min() > 0.95 and depth[-1].max() < 0.05
