"""The names of NVIDIA's packages, which change with the distribution and the driver branch."""

from collections.abc import Callable


def nvidia_packages(
    version: str, distribution: str, open_modules: bool, fabric_manager: bool
) -> dict[str, list[str]]:
    """`pinning` has to be installed in a transaction of its own, before `driver`."""
    branch = int(version.split(".")[0])
    driver = "nvidia-open" if open_modules else "cuda-drivers"
    if distribution == "Ubuntu" and branch < 590:
        driver += f"-{branch}"
    manager = "nvidia-fabricmanager" + (f"-{branch}" if branch < 580 else "")
    return {
        "pinning": [f"nvidia-driver-pinning-{version}"] if branch >= 580 else [],
        "driver": [driver, *([manager] if fabric_manager else [])],
    }


class FilterModule:
    def filters(self) -> dict[str, Callable[..., dict[str, list[str]]]]:
        return {"nvidia_packages": nvidia_packages}
