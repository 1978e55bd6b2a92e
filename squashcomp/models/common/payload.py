"""How a model's output is laid out: plain fields, then one range buffer that may begin with more
parameters. In front stands the size of all the parameters, which only the accounts use."""

from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.entropy.range_coder import RangeBuffer, bytes_so_far, read_buffer, write_buffer

# Free: these are no part of the format.
_LENGTH_BYTES = 2  # of the header, and of the raw bits


class Payload:
    def __init__(self, buffer: RangeBuffer) -> None:
        self.header, self.buffer, self._parameter_bytes = FieldWriter(), buffer, 0

    def end_parameters(self) -> None:
        self._parameter_bytes = len(self.header) + bytes_so_far(self.buffer) + _LENGTH_BYTES

    def getvalue(self) -> bytes:
        out = FieldWriter()
        out.uint(self._parameter_bytes)
        out.blob(self.header.getvalue())
        write_buffer(out, self.buffer)
        return out.getvalue()


def open_payload(fields: FieldReader) -> tuple[FieldReader, RangeBuffer]:
    fields.uint()
    return FieldReader(fields.blob()), read_buffer(fields)
