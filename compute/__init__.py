"""Arrays in, arrays out, on an OpenCL device. Nothing here knows of markets."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from compute.kmeans import KMeans

__all__ = ["KMeans"]


def __getattr__(name: str) -> Any:
    # On demand, so that importing an error class does not load NumPy and an OpenCL driver.
    if name == "KMeans":
        from compute.kmeans import KMeans

        return KMeans
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
