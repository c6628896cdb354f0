"""Quantities as people read them."""


def kilowatts(watts: float) -> str:
    """Return a power as text in kW, or in MW from one megawatt up."""
    return f"{watts / 10**6:,.2f} MW" if watts >= 10**6 else f"{watts / 1000:,.1f} kW"


def decimal_bytes(count: float) -> str:
    """Return a size as text with three digits and a decimal unit, such as `3.84 TB`."""
    for unit in ("B", "kB", "MB", "GB", "TB", "PB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.3g} EB"
