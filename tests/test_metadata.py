"""A result says about itself what its photo did, and shows no preview of what was removed."""

import io
import struct

import numpy as np
import pytest
from PIL import ExifTags, Image, IptcImagePlugin, PngImagePlugin

from imcomplete_core.image.files import read_photo, write_photo

Tag, IFD = ExifTags.Base, ExifTags.IFD
PICTURE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (32, 48, 3), np.uint8))
SECRET = b"the person who was removed"
COPYRIGHT = "© 2024 Zoë 写真".encode()
XMP = b"""<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:xap="http://ns.adobe.com/xap/1.0/" xmlns:g="http://ns.adobe.com/xap/1.0/g/img/"
 xmlns:tiff="http://ns.adobe.com/tiff/1.0/" tiff:Orientation="1"><dc:rights>Mine &amp; yours</dc:rights>
<xap:Thumbnails><rdf:Alt><rdf:li g:image="%s"/></rdf:Alt></xap:Thumbnails>
</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>""" % (SECRET,)


def camera_exif():
    exif = Image.Exif()
    exif.update({Tag.Copyright: COPYRIGHT, Tag.Artist: "Zoe", Tag.DateTime: "2024:05:06 07:08:09", Tag.Rating: 4})
    exif.update({Tag.XResolution: 300, Tag.YResolution: 300, Tag.ResolutionUnit: 2, Tag.XPTitle: b"T\0\0\0"})
    exif[IFD.Exif] = {Tag.DateTimeOriginal: "2023:01:02 03:04:05", Tag.FNumber: 2.8, Tag.MakerNote: SECRET}
    exif[IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (48.0, 8.0, 30.5)}
    return exif.tobytes()


def saved_again(source, name):
    photo = read_photo(source)
    notes = write_photo(source.with_name(name), photo.picture, photo)
    return Image.open(source.with_name(name)), notes


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".webp", ".tif", ".avif", ".heic"])
def test_copyright_artist_date_place_dpi_and_xmp_pass_through_every_format(tmp_path, suffix):
    PICTURE.save(tmp_path / "in.jpg", exif=camera_exif(), xmp=XMP, dpi=(300, 300))
    assert saved_again(tmp_path / "in.jpg", f"between{suffix}")[1] == ()
    written, notes = saved_again(tmp_path / f"between{suffix}", "out.jpg")
    exif = written.getexif()
    assert notes == () and written.info["dpi"] == (300, 300)
    assert exif[Tag.Copyright].encode("latin-1") == COPYRIGHT and (exif[Tag.Artist], exif[Tag.Rating]) == ("Zoe", 4)
    assert (exif[Tag.DateTime], exif[Tag.XPTitle]) == ("2024:05:06 07:08:09", b"T\0\0\0")
    assert exif.get_ifd(IFD.Exif) == {Tag.DateTimeOriginal: "2023:01:02 03:04:05", Tag.FNumber: pytest.approx(2.8)}
    assert exif.get_ifd(IFD.GPSInfo) == {ExifTags.GPS.GPSLatitude: (48, 8, 30.5)}
    assert (
        b"<dc:rights>Mine &amp; yours</dc:rights>" in written.info["xmp"] and b"Orientation" not in written.info["xmp"]
    )
    assert SECRET not in (tmp_path / f"between{suffix}").read_bytes()


def test_an_exif_thumbnail_is_dropped(tmp_path):
    thumbnail = io.BytesIO()
    PICTURE.save(thumbnail, "JPEG", comment=SECRET)
    first = struct.pack("<HHHI4sI", 1, Tag.Artist, 2, 4, b"Zoe", 26)
    second = struct.pack("<HHHIIHHIII", 2, 513, 4, 1, 56, 514, 4, 1, thumbnail.tell(), 0)
    PICTURE.save(tmp_path / "in.jpg", exif=b"Exif\0\0II*\0\x08\0\0\0" + first + second + thumbnail.getvalue())
    assert Image.open(tmp_path / "in.jpg").getexif().get_ifd(IFD.IFD1)[514] == thumbnail.tell()
    written, _ = saved_again(tmp_path / "in.jpg", "out.jpg")
    assert written.getexif()[Tag.Artist] == "Zoe" and SECRET not in (tmp_path / "out.jpg").read_bytes()


@pytest.mark.parametrize("picture", [PICTURE, Image.fromarray(np.full((8, 8), 999, np.uint16))])
def test_a_png_keeps_its_text_and_gamma_and_another_format_says_that_it_does_not(tmp_path, picture):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 100_000))
    text = {"workflow": '{"IDAT": 1}', "Title": "湖", "Author": "Zoë"}
    for key, value in (text | {"Raw profile type 8bim": SECRET.decode()}).items():
        chunks.add_text(key, value, zip=True)
    picture.save(tmp_path / "in.png", pnginfo=chunks, dpi=(254, 508))
    written, notes = saved_again(tmp_path / "in.png", "out.png")
    assert notes == () and written.text == text and (written.info["gamma"], written.info["dpi"]) == (1, (254, 508))
    assert np.array_equal(written, picture)
    assert saved_again(tmp_path / "in.png", "out.tif")[1] == (
        "Lost in TIFF: text fields, gamma and primaries. --format png keeps that.",
    )


def test_a_news_photo_keeps_its_iptc_and_comment(tmp_path):
    iptc = b"\x1c\2\x74\0\6Agency"
    record = b"Photoshop 3.0\0" + b"8BIM\4\4\0\0" + struct.pack(">I", len(iptc)) + iptc + b"\0"
    PICTURE.save(tmp_path / "in.jpg", extra=b"\xff\xed" + struct.pack(">H", len(record) + 2) + record, comment="Hi")
    assert saved_again(tmp_path / "in.jpg", "same.jpg")[0].info["comment"] == b"Hi"
    saved_again(tmp_path / "in.jpg", "between.tif")
    saved_again(tmp_path / "between.tif", "between.png")
    assert IptcImagePlugin.getiptcinfo(saved_again(tmp_path / "between.png", "out.jpg")[0]) == {(2, 116): b"Agency"}


@pytest.mark.parametrize(
    ("xmp", "note"),
    [(b"<x>" + SECRET, "XMP is damaged"), (b"<x>%s</x>" % (b"a" * 70_000), "Lost in JPEG: XMP.")],
    ids="ab",
)
def test_xmp_that_cannot_be_kept_is_reported(tmp_path, xmp, note):
    PICTURE.save(tmp_path / "in.webp", xmp=xmp)
    written, notes = saved_again(tmp_path / "in.webp", "out.jpg")
    assert "xmp" not in written.info and note in notes[0]


def test_a_png_keeps_the_iptc_among_photoshops_resources_but_not_their_preview(tmp_path):
    resources = b"8BIM\4\x0c\0\0\0\0\0\x1a" + SECRET + b"8BIM\4\4\0\0\0\0\0\6\x1c\2\x74\0\1A"
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("Raw profile type iptc", f"\nIPTC profile\n{len(resources):8}\n{resources.hex()}\n")
    PICTURE.save(tmp_path / "in.png", pnginfo=chunks)
    assert saved_again(tmp_path / "in.png", "out.png")[0].text["Raw profile type iptc"].split()[2] == "1c0274000141"
