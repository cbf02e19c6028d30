"""What kind of file something is, by its name or its first bytes."""

import re
from enum import Enum, auto
from functools import cache
from importlib.util import find_spec
from pathlib import Path


class Kind(Enum):
    PICTURE = auto()
    HEIC = auto()
    DICOM = auto()
    RAW = auto()
    VIDEO = auto()
    ARCHIVE = auto()
    UNSUPPORTED = auto()
    """A picture of some sort, in a format that is not read."""
    OTHER = auto()
    """Nothing that anyone would expect to be labelled."""


_EXTENSIONS = {
    Kind.PICTURE: "jpg jpeg jpe jfif jif pjpeg mpo png apng gif bmp dib tif tiff webp avif "
    "ppm pgm pbm pnm pfm jp2 j2k jpf jpx tga",
    Kind.HEIC: "heic heif hif",
    Kind.DICOM: "dcm dicom",
    Kind.RAW: "raw dng cr2 cr3 crw nef nrw arw srf sr2 raf orf rw2 rwl pef srw x3f 3fr iiq erf "
    "kdc dcr mrw mef mos gpr",
    Kind.VIDEO: "mp4 m4v mov avi mkv webm wmv mpg mpeg mts m2ts 3gp flv",
    Kind.ARCHIVE: "zip tar tgz gz bz2 xz 7z rar",
    Kind.UNSUPPORTED: "pdf svg eps ai psd xcf jxl exr hdr fits nii czi nd2 lif svs ndpi",
    Kind.OTHER: "txt csv tsv json jsonl xml xmp yaml yml toml md html xls xlsx ods doc docx py "
    "ipynb npy npz mat pt pth onnx safetensors parquet db ini log aae thm ico",
}
_KIND_OF_EXTENSION = {
    extension: kind for kind, extensions in _EXTENSIONS.items() for extension in extensions.split()
}

_SIGNATURES = {
    Kind.DICOM: rb".{128}DICM",  # first, as its free preamble may hold a TIFF header
    Kind.HEIC: rb".{4}ftyp(hei[cxms]|hev[cx]|m[is]f1(?!.{0,32}avi[fs]))",
    Kind.PICTURE: rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|II[*+]\0|MM\0[*+]|RIFF.{4}WEBP|BM.{4}\0{4}"
    rb"|.{4}ftyp.{0,32}avi[fs]",
}
_SIGNATURE_BYTES = 132

_EXTRAS = {Kind.HEIC: ("pillow_heif", "heic"), Kind.DICOM: ("pydicom", "dicom")}
_NEVER_READ = {
    Kind.RAW: "camera RAW is not read; a JPEG saved beside it is",
    Kind.VIDEO: "videos are not read; save the frames that you need as images",
    Kind.ARCHIVE: "archives are not read; unpack any that hold images",
    Kind.UNSUPPORTED: "this format is not read; convert it to PNG or JPEG",
}


def kind_by_name(name: str) -> Kind | None:
    """The kind that the extension promises, or None where it promises nothing."""
    _, dot, extension = name.rpartition(".")
    return _KIND_OF_EXTENSION.get(extension.lower()) if dot else None


def kind_by_content(path: Path) -> Kind:
    with path.open("rb") as file:
        start = file.read(_SIGNATURE_BYTES)
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return kind
    return Kind.OTHER


@cache
def why_not_read(kind: Kind) -> str | None:
    """What keeps this installation from reading files of the kind, if anything."""
    if kind in _EXTRAS:
        module, extra = _EXTRAS[kind]
        if find_spec(module) is None:
            return f'{kind.name} needs an extra: pip install "handful[{extra}]"'
    return _NEVER_READ.get(kind)
