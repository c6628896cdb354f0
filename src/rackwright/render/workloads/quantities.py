"""Numbers as the API server stores them. Any other spelling shows as a change on every update."""


def canonical(amount: int) -> str:
    for suffix in ("", "k", "M", "G", "T", "P"):
        if amount % 1000 or not amount:
            return f"{amount}{suffix}"
        amount //= 1000
    return f"{amount}E"


def cores(amount: float) -> str:
    milli = round(amount * 1000)
    return f"{milli}m" if milli % 1000 else canonical(milli // 1000)
