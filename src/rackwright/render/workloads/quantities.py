"""Numbers as the API server stores them. Any other spelling shows as a change on every update."""


def canonical(amount: int) -> str:
    """Return a whole number as a quantity, with the largest decimal suffix that leaves it whole."""
    for suffix in ("", "k", "M", "G", "T", "P"):
        if amount % 1000 or not amount:
            return f"{amount}{suffix}"
        amount //= 1000
    return f"{amount}E"


def cores(amount: float) -> str:
    """Return a number of CPUs as a quantity, in millicores unless it is whole."""
    milli = round(amount * 1000)
    return f"{milli}m" if milli % 1000 else canonical(milli // 1000)
