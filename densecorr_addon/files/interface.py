"""The output policy, for operators that write one file."""

from ..runtime.interface import BaseOperator, file_path, full_path, overwrite_argument
from .outputs import OVERWRITE, Output, Outputs


class FileWriter(BaseOperator):
    """The file browser asks before it replaces a file, so only scripts need `overwrite`."""

    filepath: file_path("File Path", "The file to write")
    overwrite: overwrite_argument("HIDDEN")

    def output_file(self, *suffixes: str) -> Output:
        outputs = Outputs(force=self.overwrite or self.options.is_invoke, how=OVERWRITE)
        return outputs.named(full_path(self.filepath), *suffixes)
