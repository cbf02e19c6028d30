"""What a model folder says about itself."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from handful.errors import InputError

FORMAT_VERSION = 1
CARD, ONNX, WEIGHTS = "model.json", "model.onnx", "model.safetensors"


@dataclass(frozen=True)
class ModelCard:
    classes: list[str]
    """In the order of the probabilities."""
    size: int
    """Images are resized whole, bicubic, to a square of this side."""
    unfamiliar_below: float
    trunk: str
    method: str
    human_labels: int
    images: int
    format: int = FORMAT_VERSION

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False, indent=2)

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            fields = json.loads((folder / CARD).read_bytes())
            if fields["format"] <= FORMAT_VERSION:
                return cls(**fields)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{folder} is not a model folder: it has no readable {CARD}. "
                "Give a folder that `handful train` wrote."
            ) from error
        raise InputError(
            f"{folder} has model format {fields['format']}, from a newer handful. Upgrade handful."
        )
