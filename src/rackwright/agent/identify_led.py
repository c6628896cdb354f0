"""Runs on a node: tells its own BMC to light the identify LED for some seconds, or with 0 not to.

It prints why, if that failed. No installer is sure to offer ipmitool, so the command goes straight
to the kernel's driver, in the structures of <linux/ipmi.h>.
"""

from __future__ import annotations

import ctypes
import fcntl
import os
import select
import subprocess
import sys
import time

DEVICE = "/dev/ipmi0"
CHASSIS, IDENTIFY = 0x00, 0x04
SYSTEM_INTERFACE, BMC_CHANNEL = 0x0C, 0x0F
ANSWER_SECONDS = 20


class Address(ctypes.Structure):
    _fields_ = (("type", ctypes.c_int), ("channel", ctypes.c_short), ("rest", ctypes.c_char * 32))


class Message(ctypes.Structure):
    _fields_ = (
        ("netfn", ctypes.c_ubyte),
        ("cmd", ctypes.c_ubyte),
        ("data_len", ctypes.c_ushort),
        ("data", ctypes.c_void_p),
    )


_ENVELOPE = (
    ("addr", ctypes.c_void_p),
    ("addr_len", ctypes.c_uint),
    ("msgid", ctypes.c_long),
    ("msg", Message),
)


class Request(ctypes.Structure):
    _fields_ = _ENVELOPE


class Reply(ctypes.Structure):
    _fields_ = (("recv_type", ctypes.c_int), *_ENVELOPE)


SEND_COMMAND = 2 << 30 | ctypes.sizeof(Request) << 16 | ord("i") << 8 | 13
RECEIVE_MSG = 3 << 30 | ctypes.sizeof(Reply) << 16 | ord("i") << 8 | 12


def identify(seconds: int) -> None:
    """Ask the BMC to light the LED for these seconds, and raise OSError if it does not."""
    if not os.path.exists(DEVICE):
        subprocess.run("modprobe ipmi_devintf", shell=True, capture_output=True, check=False)
    for _ in range(ANSWER_SECONDS):  # at a first boot, sshd may be up before the driver
        if not os.path.exists(DEVICE):
            time.sleep(1)
    device = os.open(DEVICE, os.O_RDWR)
    address, data = Address(SYSTEM_INTERFACE, BMC_CHANNEL), (ctypes.c_ubyte * 272)(seconds)
    envelope = ctypes.addressof(address), ctypes.sizeof(address), 1
    command = Message(CHASSIS, IDENTIFY, 1, ctypes.addressof(data))
    fcntl.ioctl(device, SEND_COMMAND, Request(*envelope, command))
    if not select.select([device], [], [], ANSWER_SECONDS)[0]:
        raise OSError("its BMC does not answer")
    room = Message(0, 0, len(data), ctypes.addressof(data))
    fcntl.ioctl(device, RECEIVE_MSG, Reply(0, *envelope, room))
    if data[0]:
        raise OSError(f"its BMC refuses, with the completion code {data[0]:#04x}")


if __name__ == "__main__":
    try:
        identify(int(sys.argv[1]))
    except OSError as error:
        sys.stdout.write(str(error))
