"""Numbers as the API server stores them. Any other spelling shows as a change on every update."""


def canonical(amount: int) -> str:
    for suffix in ("", "k", "M", "G", "T", "P"):
        if amount % 1000 or not amount:
            return f"{amount}{suffix}"
        amount //= 1000
    return f"{amount}E"
