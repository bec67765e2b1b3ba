"""The upload control and the save button of the last lesson."""

import datetime
import io
import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import dictlab as dl
from dictlab.course import Picture, explore
from dictlab.course.own_images import ImagePicker, SaveButton

RAMP = np.linspace(0, 1, 80 * 64).reshape(80, 64)


def upload(picker, name, content):
    file = {"name": name, "type": "", "size": len(content), "content": memoryview(content)}
    picker.upload.value = (file | {"last_modified": datetime.datetime.now(datetime.UTC)},)


def png(image):
    file = io.BytesIO()
    Image.fromarray(np.uint8(np.round(255 * image))).save(file, "png")
    return file.getvalue()


def test_upload_redraws_the_explorer_and_its_name_stays_text():
    picker = ImagePicker()
    explorer = explore(lambda photo: Picture(photo.load(), photo.name), photo=picker)
    upload(picker, "<img src=x> é.PNG", png(RAMP))
    assert_allclose(picker.value.load(), RAMP, atol=1 / 255)
    for shown in (explorer.frame()[0][0], picker.message.value):
        assert "&lt;img src=x&gt; é.PNG" in shown


@pytest.mark.parametrize(
    ("content", "words"),
    [(b"%PDF-1.7", "PDF"), (b"", "not a readable"), (png(RAMP)[:90], "truncated")],
)
def test_a_bad_upload_is_explained_and_the_last_picture_stays(content, words):
    picker = ImagePicker()
    upload(picker, "scan.png", content)
    assert words in picker.message.value and picker.value.name == "chelsea.png"


def test_typed_paths(tmp_path):
    picker, path = ImagePicker(), tmp_path / "my picture.png"
    picker.path.value = str(path)
    assert "No such file" in picker.message.value
    dl.save_image(path, RAMP)
    picker.path.value = f'"{path}" '
    assert picker.value.load().shape == RAMP.shape


def test_save_replaces_a_file_only_when_asked(tmp_path):
    path = tmp_path / "atoms.npy"
    path.write_bytes(b"earlier work")
    saver = SaveButton(str(path), RAMP)
    saver.button.click()
    assert path.read_bytes() == b"earlier work" and "exists" in saver.message.value
    saver.replace.value = True
    saver.button.click()
    assert_array_equal(np.load(path), RAMP)
    assert not saver.replace.value
    saver.name.value = str(tmp_path / "missing" / "picture.png")
    saver.button.click()
    assert "Not saved" in saver.message.value and list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(
    "DICTLAB_IMAGE_FOLDER" not in os.environ,
    reason="set DICTLAB_IMAGE_FOLDER to a folder of valid image files, such as PngSuite",
)
def test_every_file_of_a_folder_uploads():
    paths = [p for p in Path(os.environ["DICTLAB_IMAGE_FOLDER"]).rglob("*.*") if p.suffix != ".txt"]
    assert paths
    picker = ImagePicker()
    explorer = explore(lambda photo: Picture(photo.load(color=True, max_side=320)), photo=picker)
    for path in paths:
        upload(picker, path.name, path.read_bytes())
        assert (picker.value.name, explorer.error) == (path.name, None), picker.message.value
