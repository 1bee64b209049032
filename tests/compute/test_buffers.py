from riata.compute import buffers
from riata.compute.buffers import work_array, work_zeros


def test_memory_is_reused_only_once_every_view_is_gone():
    buffers._free.clear()
    first = work_array(300, 300)
    address, view = first.ctypes.data, first[5:].T[::2]
    first[:] = 1.0
    del first
    other = work_zeros(90_000)
    assert other.ctypes.data != address
    assert view.all()
    del view
    again = work_zeros(89_000)
    assert again.ctypes.data == address
    assert not again.any()


def test_little_is_kept():
    arrays = [work_array(2**20 + 2**16 * i) for i in range(16)]
    del arrays
    assert 0 < sum(block.nbytes for kept in buffers._free.values() for block in kept) <= 48 * 2**20
