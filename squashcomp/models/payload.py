"""How an engine's output is laid out: plain fields, then one coded stream that may begin with more
parameters. In front stands the size of all the parameters, which only the accounts use."""

from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.rangecoder.compiled import Stream, bytes_so_far, read_stream, write_stream

_LENGTH_BYTES = 2  # of the header, and of the raw bits


class Payload:
    def __init__(self, stream: Stream) -> None:
        self.header, self.stream, self._parameter_bytes = FieldWriter(), stream, 0

    def end_parameters(self) -> None:
        self._parameter_bytes = len(self.header) + bytes_so_far(self.stream) + _LENGTH_BYTES

    def getvalue(self) -> bytes:
        out = FieldWriter()
        out.uint(self._parameter_bytes)
        out.blob(self.header.getvalue())
        write_stream(out, self.stream)
        return out.getvalue()


def open_payload(fields: FieldReader) -> tuple[FieldReader, Stream]:
    fields.uint()
    return FieldReader(fields.blob()), read_stream(fields)
