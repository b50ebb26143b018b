"""For the service's own processes, which pass megabytes through short-lived buffers."""

import ctypes

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def keep_freed_memory() -> None:
    """glibc hands each back to the kernel, and faulting it in again costs more than the copy."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_TRIM_THRESHOLD, 64 << 20)
        mallopt(_MMAP_THRESHOLD, 16 << 20)
        mallopt(_ARENA_MAX, 2)
