"""Simulated switches, which stand where an SSH connection would. None runs a vendor's code.

Each follows its vendor's documents for the commands that a push sends, and for nothing else.
"""

from simulated_switches.cumulus import Cumulus
from simulated_switches.eos import Eos
from simulated_switches.sonic import Sonic

SIMULATED = {"cumulus": Cumulus, "sonic": Sonic, "eos": Eos}
