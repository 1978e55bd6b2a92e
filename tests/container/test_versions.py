import io

import numpy as np
import pytest

import squashcomp
from squashcomp import CorruptDataError, UnsupportedVersionError
from squashcomp.container.blocks import Block, Method, Piece, pack_block, pack_whole
from squashcomp.container.fields import FieldWriter
from squashcomp.container.frames import MAGIC, Role, checksum
from squashcomp.container.index import Index, pack_index
from squashcomp.container.layout import Grid, Kind, Layout, write_layout
from squashcomp.pipeline.describe import describe_stream
from squashcomp.pipeline.recovery import recover_stream
from squashcomp.search.levels import FAST
from squashcomp.search.table.encoding import write_leftovers
from tests import specimens as make

NUMBERS = Grid(np.dtype("u1"), (4,))
STRINGS = Grid(np.dtype("S1"), (4,))
UNUSED_ID = b"\xff\x7f"
TABLE_HEAD = b"\0\1\1,\0"  # modelled, one row, one column, its separator, its line ends


def frame(version, role, body):
    out = FieldWriter()
    out.raw(MAGIC + bytes([version, role]))
    out.blob(body)
    return out.getvalue() + checksum(out.getvalue())


def stream(version, piece, several_blocks):
    layout, block = Layout(Kind.ARRAY, piece.grid or NUMBERS), Block([piece], checksum(b"abcd"))
    if not several_blocks:
        return frame(version, Role.WHOLE, pack_whole(layout, block))
    head, index = FieldWriter(), Index()
    write_layout(head, layout)
    middle = frame(version, Role.BLOCK, pack_block(block))
    index.add_frame(middle, block.size)
    last = frame(version, Role.INDEX, pack_index(layout, index))
    return frame(version, Role.HEAD, head.getvalue()) + middle + last


def table(head):
    out = FieldWriter()
    write_leftovers(out, head, FAST)
    return Piece(Method.TABLE, 4, out.getvalue())


FRAMES = {
    "role": (15, bytes(8)),
    "kind": (Role.WHOLE, UNUSED_ID + bytes(8)),
    "kind in a head": (Role.HEAD, UNUSED_ID + bytes(8)),
    "dtype": (Role.WHOLE, b"\0" + UNUSED_ID + bytes(8)),
}
PIECES = {
    "method": Piece(15, 4, b"abcd"),
    "model": Piece(Method.MODEL, 4, b"\x1fabc", NUMBERS),
    "transform": Piece(Method.MODEL, 4, UNUSED_ID, NUMBERS),
    "method for items": Piece(Method.MODEL, 4, b"\0" + UNUSED_ID, STRINGS),
    "named code": Piece(Method.CODE, 4, UNUSED_ID, NUMBERS),
    "family": Piece(Method.CODE, 4, b"\x05" + UNUSED_ID, NUMBERS),
    "table kind": table(UNUSED_ID),
    "column kind": table(TABLE_HEAD + UNUSED_ID),
}


def check_every_reader(build, path):
    readers = [
        lambda: squashcomp.decompress(path.read_bytes()),
        lambda: make.restored_file(path.read_bytes()),
        lambda: squashcomp.open(path)[...],
        lambda: describe_stream(io.BytesIO(path.read_bytes())),
    ]
    path.write_bytes(build(1))
    for read in readers:
        with pytest.raises(CorruptDataError, match="is unknown"):
            read()
    path.write_bytes(build(2))
    for read in [*readers, lambda: recover_stream(io.BytesIO(build(2)), io.BytesIO())]:
        with pytest.raises(UnsupportedVersionError, match=r"is unknown.*upgrade"):
            read()


@pytest.mark.parametrize("name", FRAMES)
def test_an_unknown_id_in_a_frame_is_damage_only_in_version_1(name, tmp_path):
    check_every_reader(lambda version: frame(version, *FRAMES[name]), tmp_path / "a.sqz")


@pytest.mark.parametrize("several_blocks", [False, True])
@pytest.mark.parametrize("name", PIECES)
def test_an_unknown_id_in_a_piece_is_damage_only_in_version_1(name, several_blocks, tmp_path):
    check_every_reader(
        lambda version: stream(version, PIECES[name], several_blocks), tmp_path / "a"
    )


def test_the_encoder_and_the_writer_write_version_2():
    for packed in (make.pack(b"a"), make.pack_small(bytes(999)), make.written(np.ones(1))):
        assert {part[len(MAGIC)] for part in make.split(packed)} == {2}


def test_streams_of_both_versions_follow_each_other():
    new = make.pack(b"abcd")
    old = frame(1, Role.WHOLE, bytes(make.frames_of(new)[0].body))
    packed, sink = old + new + old, io.BytesIO()
    assert recover_stream(io.BytesIO(packed), sink).complete
    assert squashcomp.decompress(packed) == sink.getvalue() == b"abcd" * 3
