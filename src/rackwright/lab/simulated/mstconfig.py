#!/usr/bin/python3 -IS
"""SIMULATED mstconfig. It sets a port's mode, which the firmware takes at the next boot."""

import argparse
import json
import sys
from pathlib import Path

BOARD = Path("/dev/simulated/board")
MODES = {"1": "infiniband", "IB": "infiniband", "2": "ethernet", "ETH": "ethernet"}


def refuse(why: str) -> None:
    """Print an error as mstconfig does, and exit with status 3."""
    print(f"-E- {why}")
    sys.exit(3)


def main() -> None:
    """Save the ports' modes that the arguments set, for the next boot."""
    parser = argparse.ArgumentParser()
    parser.add_argument("-y", "--yes", action="store_true", required=True)
    parser.add_argument("-d", "--dev", required=True)
    parser.add_argument("command", choices=["set"])
    parser.add_argument("settings", nargs="+")
    asked = parser.parse_args()
    ports = {p["address"]: p for p in json.loads((BOARD / "nics.json").read_text())["ports"]}
    if not ports.get(asked.dev, {}).get("id", "").startswith("15b3:"):
        refuse("Failed to open the device")
    # Either function of a card reaches the settings of both its ports.
    card = {
        f"LINK_TYPE_P{int(at[-1]) + 1}": p for at, p in ports.items() if at[:-1] == asked.dev[:-1]
    }
    saved = BOARD / "firmware.json"
    configured = json.loads(saved.read_text()) if saved.exists() else {}
    for name, _, value in (setting.partition("=") for setting in asked.settings):
        if not card.get(name, {}).get("modes_switch"):
            refuse(f"The Device doesn't support {name} parameter")
        if value not in MODES:
            refuse(f"Unknown value {value} for the parameter {name}")
        configured[card[name]["address"]] = MODES[value]
    saved.write_text(json.dumps(configured))
    print("Applying... Done!\n-I- Please reboot machine to load new configurations.")


if __name__ == "__main__":
    main()
