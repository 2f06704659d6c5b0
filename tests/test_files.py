"""Picture files in every form that cameras and editors write."""

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

from imcomplete_core.errors import ImCompleteError
from imcomplete_core.image.files import read_photo, write_photo
from imcomplete_core.image.pictures import rgb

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
        ("web.jfif", Image.fromarray(PIXELS), {"quality": 100, "subsampling": 0}, 2),
        ("still.gif", Image.fromarray(PIXELS), {}, 0),
        (
            "phone.HEIC",
            Image.fromarray(np.rot90(PIXELS)),
            {"exif": turned(6).tobytes(), "quality": -1, "chroma": 444},
            2,
        ),
        ("palette.tif", Image.fromarray(np.rot90(PIXELS)).quantize(12), {"exif": turned(6)}, 0),
        ("lzw.tif", Image.fromarray(PIXELS), {"compression": "tiff_lzw"}, 0),
        ("jpeg.tif", Image.fromarray(PIXELS).convert("YCbCr"), {"compression": "jpeg", "quality": 100}, 4),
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
    write_photo(tmp_path / f"out{suffix}", (photo := read_photo(tmp_path / "in.png")).picture, photo)
    with Image.open(tmp_path / f"out{suffix}") as written:
        assert written.info["icc_profile"] == PROFILE and np.array_equal(written, np.dstack([PIXELS, ALPHA]))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_cut_off_file_is_named(tmp_path, dtype):
    write_photo(tmp_path / "cut.png", PIXELS.astype(dtype))
    (tmp_path / "cut.png").write_bytes((tmp_path / "cut.png").read_bytes()[:-200])
    with pytest.raises(ImCompleteError, match=r"cut\.png"):
        read_photo(tmp_path / "cut.png")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "kept.png").write_bytes(b"old")
    with pytest.raises(ValueError):
        write_photo(tmp_path / "kept.png", np.zeros((4, 4, 5), np.uint8))
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("kept.png", b"old")]


def edited(photo):
    """The photo's picture with its top left block copied from the one below."""
    picture = photo.picture.copy()
    picture[:16, :16] = picture[16:32, :16]
    return picture


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_rotation_is_made_upright_once(tmp_path, suffix, orientation):
    Image.fromarray(PIXELS).save(tmp_path / "turned.png", exif=turned(orientation))
    Image.fromarray(PIXELS).save(tmp_path / f"in{suffix}", exif=turned(orientation))
    photo = read_photo(tmp_path / f"in{suffix}")
    write_photo(tmp_path / f"out{suffix}", photo.picture, photo)
    upright = [ImageOps.exif_transpose(Image.open(tmp_path / name)) for name in ("turned.png", f"out{suffix}")]
    assert np.array_equal(*upright)


GREY, DEEP = PIXELS[..., 0], PIXELS.astype(np.uint16) * 257
TIFFS = {
    "separate planes": (DEEP, np.moveaxis(DEEP, 2, 0), {"photometric": "rgb", "planarconfig": "separate"}),
    "white is zero": (DEEP[..., 0], ~DEEP[..., 0], {"photometric": "miniswhite"}),
    "big-endian, in tiles": (DEEP, DEEP, {"byteorder": ">", "bigtiff": True, "tile": (16, 16), "compression": "lzw"}),
    "32 bits": (PIXELS * np.uint32(0x01010101), None, {}),
    "signed 32 bits": (GREY * np.int32(0x7FFFFFFF // 255), None, {}),
    "16 bits in 32": (GREY * np.int32(257), None, {}),
    "half floats": ((PIXELS / 255).astype(np.float16), None, {}),
    "floats": ((PIXELS / 255).astype(np.float32), None, {}),
    "doubles": (PIXELS / 255, None, {}),
}


@pytest.mark.parametrize("form", TIFFS)
def test_every_tiff_is_the_plain_picture_and_keeps_its_depth(tmp_path, form):
    values, stored, options = TIFFS[form]
    options = {"photometric": "rgb" if values.ndim == 3 else "minisblack"} | options
    tifffile.imwrite(tmp_path / "in.tif", values if stored is None else stored, **options)
    photo = read_photo(tmp_path / "in.tif")
    assert np.abs(rgb(photo.picture) * 255 - (PIXELS if values.ndim == 3 else GREY[..., None])).max() < 0.2
    assert write_photo(tmp_path / "out.tif", edited(photo), photo) == ()
    written = tifffile.imread(tmp_path / "out.tif")
    assert written.dtype == values.dtype and np.array_equal(written[16:], values[16:])
    assert np.allclose(written[:16, :16], values[16:32, :16], rtol=1e-6)


def test_a_tiff_of_one_bit_and_a_premultiplied_one(tmp_path):
    tifffile.imwrite(tmp_path / "fax.tif", GREY > 127, photometric="miniswhite")
    assert np.array_equal(read_photo(tmp_path / "fax.tif").picture[..., 0], (GREY <= 127) * 255)
    tifffile.imwrite(
        tmp_path / "half.tif", np.dstack([DEEP // 2, 0 * DEEP[..., 0] + 32768]), extrasamples=["assocalpha"]
    )
    assert np.abs(read_photo(tmp_path / "half.tif").picture[..., :3].astype(int) - DEEP).max() <= 2


def test_a_saved_selection_is_not_transparency(tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", np.dstack([PIXELS, ALPHA]), photometric="rgb", extrasamples=["unspecified"])
    photo = read_photo(tmp_path / "in.tif")
    assert np.array_equal(photo.picture, PIXELS) and "extra channels" in photo.notes[0]


def test_a_ten_bit_heic_stays_deep(tmp_path):
    ramp = np.linspace(0, 65535, 64 * 64).astype(np.uint16).reshape(64, 64, 1).repeat(3, 2)
    pillow_heif.from_bytes("RGB;16", (64, 64), ramp.tobytes()).save(tmp_path / "in.heic", quality=-1)
    photo = read_photo(tmp_path / "in.heic")
    write_photo(tmp_path / "out.heic", photo.picture, photo)
    again = read_photo(tmp_path / "out.heic").picture
    assert len(np.unique(again)) > 600 and np.abs(again.astype(int) - ramp).max() < 400


@pytest.mark.parametrize("bits", [10, 12])
def test_a_deep_avif_stays_deep(tmp_path, bits):
    (tmp_path / "in.avif").write_bytes(imagecodecs.avif_encode(DEEP >> (16 - bits), 100, bitspersample=bits))
    picture = read_photo(tmp_path / "in.avif").picture
    assert picture.dtype == np.uint16 and np.abs(picture.astype(int) - DEEP).max() < 200


@pytest.mark.parametrize("name", ["in.gif", "in.png", "in.webp", "in.tif"])
def test_several_frames_are_refused(tmp_path, name):
    Image.fromarray(PIXELS).save(tmp_path / name, save_all=True, append_images=[Image.fromarray(~PIXELS)])
    with pytest.raises(ImCompleteError, match="2 frames or pages"):
        read_photo(tmp_path / name)


def test_a_preview_is_no_second_frame(tmp_path):
    small = PIXELS[::4, ::4]
    Image.fromarray(PIXELS).save(tmp_path / "in.jpg", "MPO", save_all=True, append_images=[Image.fromarray(small)])
    tifffile.imwrite(tmp_path / "in.tif", small, subfiletype=1)
    tifffile.imwrite(tmp_path / "in.tif", PIXELS, append=True)
    assert {read_photo(tmp_path / name).picture.shape for name in ("in.jpg", "in.tif")} == {PIXELS.shape}


def press_profile():
    """An ICC profile of a press whose inks all print grey, and which mixes a colour from black ink alone."""

    def table(inputs, outputs, grid):
        head = b"mft1" + bytes([0, 0, 0, 0, inputs, outputs, 2, 0]) + (np.eye(3) * 65536).astype(">i4").tobytes()
        return head + bytes(range(256)) * inputs + np.uint8(grid).tobytes() + bytes(range(256)) * outputs

    to_lab = table(4, 3, [(255 * (1 - k) * (1 - (c + m + y) / 4), 128, 128) for c, m, y, k in np.ndindex(2, 2, 2, 2)])
    from_lab = table(3, 4, [(0, 0, 0, 255 - 255 * light) for light, _, _ in np.ndindex(2, 2, 2)])
    places = np.array([[156, len(to_lab)], [156 + len(to_lab), len(from_lab)]], ">u4")
    body = PROFILE[4:8] + b"\2\0\0\0prtrCMYKLab " + PROFILE[24:84] + bytes(47) + b"\2"
    body += b"A2B0" + places[0].tobytes() + b"B2A0" + places[1].tobytes() + to_lab + from_lab
    return (len(body) + 4).to_bytes(4, "big") + body


@pytest.mark.parametrize("profile", [None, press_profile()], ids=["untagged", "tagged"])
@pytest.mark.parametrize(("suffix", "tolerance"), [(".tif", 0), (".jpg", 2)])
def test_cmyk_stays_cmyk_with_its_own_mix_of_inks(tmp_path, profile, suffix, tolerance):
    inks = np.dstack([PIXELS, PIXELS[::-1, :, 0] // 2])
    Image.frombytes("CMYK", (64, 48), inks.tobytes()).save(tmp_path / "in.tif", icc_profile=profile)
    photo = read_photo(tmp_path / "in.tif")
    assert (np.ptp(photo.picture, axis=2).max() <= 2) == bool(profile)
    assert write_photo(tmp_path / f"out{suffix}", edited(photo), photo) == ()
    with Image.open(tmp_path / f"out{suffix}") as written:
        assert written.mode == "CMYK" and written.info.get("icc_profile") == profile
        assert np.abs(np.int16(written)[16:] - inks[16:]).max() <= tolerance
        assert profile or np.abs(np.int16(written)[:16, :16] - inks[16:32, :16]).max() <= 2
    wider = photo.padded(3, 2, 0, 0)
    write_photo(tmp_path / "wider.tif", np.pad(photo.picture, ((2, 0), (3, 0), (0, 0))), wider)
    assert np.array_equal(tifffile.imread(tmp_path / "wider.tif")[2:, 3:], inks)
    assert write_photo(tmp_path / "out.png", photo.picture, photo) == ("Lost in PNG: CMYK. --format jpeg keeps that.",)
    assert Image.open(tmp_path / "out.png").info.get("icc_profile", b"")[16:20] == (b"RGB " if profile else b"")


def test_a_jpeg_shows_white_in_place_of_hidden_colours_and_says_so(tmp_path):
    (note,) = write_photo(tmp_path / "out.jpg", np.dstack([DEEP, (ALPHA > 127) * np.uint16(65535)]))
    assert note == "Lost in JPEG: transparency, over 8 bits. The picture was laid over white. --format png keeps that."
    written = np.int16(Image.open(tmp_path / "out.jpg"))
    assert written[:16].min() >= 253 and np.abs(written - PIXELS)[32:].max() <= 3


def test_floats_above_one_survive_in_tiff_and_are_reported_in_png(tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", PIXELS / np.float32(64), photometric="rgb")
    photo = read_photo(tmp_path / "in.tif")
    write_photo(tmp_path / "out.tif", photo.picture, photo)
    assert np.array_equal(tifffile.imread(tmp_path / "out.tif"), PIXELS / np.float32(64))
    assert "values above 1. --format tiff" in write_photo(tmp_path / "out.png", photo.picture, photo)[0]


def test_a_jpeg_is_compressed_as_it_was(tmp_path):
    Image.fromarray(cv2.resize(PIXELS[::16, ::16], (256, 192))).save(tmp_path / "in.jpg", quality=80)
    photo = read_photo(tmp_path / "in.jpg")
    write_photo(tmp_path / "out.jpg", photo.picture, photo)
    assert (tmp_path / "out.jpg").stat().st_size == pytest.approx((tmp_path / "in.jpg").stat().st_size, rel=0.1)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".webp", ".tif", ".avif", ".heic", ".bmp"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_every_format_takes_every_picture(tmp_path, suffix, channels):
    picture = np.dstack([PIXELS[..., : 1 if channels < 3 else 3], 0 * GREY + 255])[..., :channels]
    assert write_photo(tmp_path / f"out{suffix}", picture) == ()
    assert np.median(np.abs(rgb(read_photo(tmp_path / f"out{suffix}").picture) - rgb(picture))) < 0.01
