"""A model's bytes. They are kept, so that it can be built again after its files have gone, or on another machine."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from onnxcc.cache import cached
from onnxcc.errors import CompileError
from onnxcc.library import Library
from onnxcc.tools import Tools


@dataclass(frozen=True)
class Source:
    content: bytes
    name: str = "model.onnx"
    external_data: dict[str, bytes] = field(default_factory=dict)

    @property
    def is_prebuilt(self) -> bool:
        """By its name, so that code which poses as a model is never loaded."""
        return self.name.endswith(".so")

    @classmethod
    def read(cls, path: Path, options: list[str]) -> "Source":
        source = cls(path.read_bytes(), path.name)
        # A file without this key has no external data, which spares most models a run of onnxcc.
        if source.is_prebuilt or b"location" not in source.content:
            return source
        folder = f"{path.parent}/".replace("//", "/")
        names = [
            file.removeprefix(folder) for file in Tools([], options).list_files(path)[1:] if file.startswith(folder)
        ]
        return cls(source.content, path.name, {name: (path.parent / name).read_bytes() for name in names})

    def _write(self, folder: Path) -> Path:
        for name, content in {**self.external_data, self.name: self.content}.items():
            if os.pardir in Path(name).parts:
                raise CompileError(f"the path of the external data {name} must not hold {os.pardir}")
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder / self.name

    def load(self, defaults: list[str], options: list[str], device: int) -> Library:
        """A prebuilt library is copied into the cache too, so that its file may be overwritten while it is in use."""
        if self.is_prebuilt:
            entry = cached([self.content], self._write)
        else:
            tools = Tools(defaults, options)
            parts = [self.content, repr(list(self.external_data)).encode(), *self.external_data.values()]
            entry = cached([*tools.identity(), *parts], lambda folder: self._build(tools, folder))
        with entry as path:
            return Library(path, device)

    def _build(self, tools: Tools, folder: Path) -> Path:
        try:
            return tools.build(self._write(folder / "source"), folder)
        except CompileError as error:
            raise CompileError(str(error).replace(f"{folder}/source/", "")) from None
