"""Brings an allocation of this process's own out of CUDA, whole or not at all."""

from __future__ import annotations

from ctypes import c_size_t, c_uint64

from barlease import _cuda, errors

# Of the addresses that cuMemAddressReserve gave, in which allocations are mapped.
_ATTRIBUTE_RESERVATION_START = 11
_ATTRIBUTE_RESERVATION_SIZE = 12
_OTHER_WAY = "create a buffer and compute in its gpu_array"


def export(pointer: int, wanted: int | None) -> tuple[int, int, str]:
    """A descriptor of the caller's allocation at `pointer`, its size, and its GPU's UUID."""

    def refusal(why: str) -> errors.Error:
        return errors.UnsupportedError(
            f"the memory at {pointer:#x} cannot be shared, as {why}; allocate it with cuMemCreate "
            "on a GPU, with requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, or "
            + _OTHER_WAY
        )

    handle = c_uint64()
    with _cuda.beside_captures():
        if _cuda.driver().cuMemRetainAllocationHandle(handle, pointer):
            raise refusal("it is not from cuMemCreate, as that of PyTorch and CuPy is not")
        try:
            properties = _cuda.get("cuMemGetAllocationPropertiesFromHandle", handle)
            if properties.location_type != _cuda.LOCATION_DEVICE:
                raise refusal("it is on no GPU")
            if not properties.handle_types & _cuda.POSIX_DESCRIPTOR:
                raise refusal("it was not made exportable")
            with _cuda.on(properties.device):
                size = _whole_size(pointer, wanted, properties.device)
                uuid = _cuda.uuid_of(properties.device)
                fd = _cuda.get("cuMemExportToShareableHandle", handle, _cuda.POSIX_DESCRIPTOR, 0)
            return fd, size, uuid
        finally:
            _cuda.driver().cuMemRelease(handle)


def _whole_size(pointer: int, wanted: int | None, ordinal: int) -> int:
    """Raises unless the allocation is exactly the memory that the caller means."""
    first, length = c_uint64(), c_size_t()
    if result := _cuda.driver().cuMemGetAddressRange_v2(first, length, pointer):
        raise errors.InvalidArgumentError(
            f"CUDA does not give the size of the allocation at {pointer:#x} (error {result}); give "
            "its GPU access to it with cuMemSetAccess first"
        )
    start, size = first.value, length.value
    if (start != pointer or wanted is None) and _may_be_a_piece(start, size, ordinal):
        raise errors.UnsupportedError(
            f"the allocation at {start:#x} has {size} bytes, and seems to be one piece of a larger "
            "pool, like PyTorch's expandable segments, where a tensor can span pieces and share "
            f"them with others; {_OTHER_WAY}, or, if the whole allocation is yours, register its "
            f"start with size={size}"
        )
    if start != pointer:
        raise errors.InvalidArgumentError(
            f"{pointer:#x} lies {pointer - start} bytes into its allocation, which can only be "
            f"shared whole; register {start:#x}, and lease from that offset"
        )
    if wanted not in (None, size):
        raise errors.InvalidArgumentError(
            f"size is {wanted}, but the allocation at {pointer:#x} has {size} bytes, and a buffer "
            f"is one whole allocation; give the memory an allocation of its own, or {_OTHER_WAY}",
            "BAD_SIZE",
        )
    return size


def _may_be_a_piece(start: int, size: int, ordinal: int) -> bool:
    first = _cuda.get("cuPointerGetAttribute", _ATTRIBUTE_RESERVATION_START, start)
    reserved = _cuda.get("cuPointerGetAttribute", _ATTRIBUTE_RESERVATION_SIZE, start)
    # A pool reserves addresses for all that it could ever hold, even while it has only one piece.
    if reserved >= _cuda.get("cuDeviceTotalMem_v2", ordinal):
        return True
    return start + size < first + reserved and _is_mapped(start + size)


def _is_mapped(address: int) -> bool:
    handle = c_uint64()
    if _cuda.driver().cuMemRetainAllocationHandle(handle, address):
        return False
    _cuda.driver().cuMemRelease(handle)
    return True
