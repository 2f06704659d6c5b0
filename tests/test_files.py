"""Picture files in every form that cameras and editors write."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

from imcomplete_core.errors import ImCompleteError
from imcomplete_core.image.files import read_photo, write_photo
from imcomplete_core.image.inputs import as_mask

PIXELS = np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8).repeat(16, 0).repeat(16, 1)
ALPHA = np.linspace(0, 255, 48 * 64).astype(np.uint8).reshape(48, 64)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


@pytest.mark.parametrize(
    ("name", "image", "options", "tolerance"),
    [
        ("plain.png", Image.fromarray(PIXELS), {}, 0),
        ("写真 صورة.PNG", Image.fromarray(PIXELS), {}, 0),
        ("palette.png", Image.fromarray(PIXELS).quantize(12), {}, 0),
        ("lossless.webp", Image.fromarray(PIXELS), {"lossless": True}, 0),
        ("cmyk.tif", Image.fromarray(PIXELS).convert("CMYK"), {}, 0),
        ("cmyk.jpg", Image.fromarray(PIXELS).convert("CMYK"), {"quality": 100}, 2),
        ("turned.png", Image.fromarray(np.rot90(PIXELS, -1)), {"exif": turned(8)}, 0),
        ("phone.JPG", Image.fromarray(np.rot90(PIXELS)), {"exif": turned(6), "quality": 100, "subsampling": 0}, 2),
    ],
)
def test_every_form_reads_as_the_plain_picture(tmp_path, name, image, options, tolerance):
    image.save(tmp_path / name, **options)
    assert np.abs(read_photo(tmp_path / name).picture.astype(int) - PIXELS).max() <= tolerance


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_sixteen_bits_survive(tmp_path, suffix, channels):
    deep = np.random.default_rng(1).integers(0, 65536, (9, 7, channels), np.uint16)
    cv2.imwrite(str(tmp_path / f"deep{suffix}"), deep[..., [2, 1, 0, 3][:channels]] if channels > 1 else deep)
    write_photo(tmp_path / "out.png", read_photo(tmp_path / f"deep{suffix}").picture)
    assert np.array_equal(read_photo(tmp_path / "out.png").picture, deep)


@pytest.mark.parametrize("suffix", [".png", ".webp", ".tif"])
def test_alpha_and_profile_are_kept(tmp_path, suffix):
    Image.fromarray(np.dstack([PIXELS, ALPHA])).save(tmp_path / "in.png", icc_profile=PROFILE)
    write_photo(tmp_path / f"out{suffix}", *read_photo(tmp_path / "in.png"))
    with Image.open(tmp_path / f"out{suffix}") as written:
        assert written.info["icc_profile"] == PROFILE and np.array_equal(written, np.dstack([PIXELS, ALPHA]))


@pytest.mark.parametrize("mode", ["1", "L", "P", "LA", "RGB", "RGBA"])
def test_white_marks_a_mask_in_any_mode(tmp_path, mode):
    Image.fromarray(ALPHA > 99).convert(mode).save(tmp_path / "mask.png")
    assert np.array_equal(as_mask(read_photo(tmp_path / "mask.png").picture, ALPHA.shape), ALPHA > 99)


def test_white_strokes_on_a_transparent_layer_are_a_mask(tmp_path):
    Image.fromarray(np.dstack([np.full_like(PIXELS, 255), ALPHA])).save(tmp_path / "layer.png")
    assert np.array_equal(as_mask(Image.open(tmp_path / "layer.png"), ALPHA.shape), ALPHA > 127)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_cut_off_file_is_named(tmp_path, dtype):
    write_photo(tmp_path / "cut.png", PIXELS.astype(dtype))
    (tmp_path / "cut.png").write_bytes((tmp_path / "cut.png").read_bytes()[:-200])
    with pytest.raises(ImCompleteError, match=r"cut\.png"):
        read_photo(tmp_path / "cut.png")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "kept.png").write_bytes(b"old")
    with pytest.raises(cv2.error):
        write_photo(tmp_path / "kept.png", np.zeros((4, 4, 5), np.uint8))
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("kept.png", b"old")]
