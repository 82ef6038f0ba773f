"""How a shortcut says no."""

# scikit-learn spends about half a millisecond on each fit and prediction besides the
# arithmetic: the time of this many operations in BLAS.
CALL_FLOPS = 2e7
# A symmetric eigendecomposition takes as long as this many operations per size cubed.
EIGH_FLOPS = 12


class Declined(Exception):
    """A shortcut cannot be sure of a result. The message is for the user."""


def check_cheaper(shortcut_flops: float, refit_flops: float) -> None:
    if shortcut_flops >= refit_flops:
        raise Declined("refitting is cheaper for so few candidates and splits")
