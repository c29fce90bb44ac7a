"""The kernels. Importing this package enters them all in the table of ops."""

from . import (
    control,
    custom_calls,
    factorizations,
    indexing,
    pointwise,
    processes,
    products,
    random,
    reductions,
    shapes,
    spectra,
)
