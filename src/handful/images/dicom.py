"""A DICOM file as a viewer shows it (DICOM PS3.3, C.11: rescale, then window, then invert)."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydicom import Dataset, dcmread
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut, apply_voi
from pydicom.pixels.utils import pixel_array

from handful.errors import UnreadableImageError
from handful.images.depth import stretch


class DicomFile:
    """Reads the header at once and the pixels on request."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._header = dcmread(path, stop_before_pixels=True)
        if "Rows" not in self._header:
            raise UnreadableImageError("this DICOM file holds no image")
        self.size = (int(self._header.Columns), int(self._header.Rows))
        self.frames = int(self._header.get("NumberOfFrames") or 1)

    def first_frame(self) -> Image.Image:
        header = self._header
        samples = pixel_array(self._path, index=0)  # YBR comes back as RGB
        if header.PhotometricInterpretation == "PALETTE COLOR":
            colours = apply_color_lut(samples, header)
            levels = stretch(colours, (0, np.iinfo(colours.dtype).max))
        elif samples.ndim == 3:
            levels = stretch(samples, (0, 2**header.BitsStored - 1))
        else:
            levels = _windowed(apply_modality_lut(samples, header), header)
            if header.PhotometricInterpretation == "MONOCHROME1":
                levels = 255 - levels
        return Image.fromarray(levels)


def _windowed(values: NDArray[Any], header: Dataset) -> NDArray[np.uint8]:
    centres, widths = header.get("WindowCenter"), header.get("WindowWidth")
    if centres is not None and widths:
        # A file may offer several windows, of which the first is the default.
        centre, width = float(np.ravel(centres)[0]), float(np.ravel(widths)[0])
        return stretch(values, (centre - width / 2, centre + width / 2 - 1))
    if header.get("VOILUTSequence"):
        values = apply_voi(values.astype(np.int32), header)
    return stretch(values)
