"""What the probe brings back from a healthy node, written here in each tool's format."""

import json
from ipaddress import IPv6Address

from rackwright.conformance.check import checks_for, needs_of
from rackwright.conformance.checks.system import _DMI as DMI
from rackwright.plan.devices import GPU_RESOURCES

RUNNING = "ActiveState=active\nUnitFileState=enabled\n"
GPU = """<gpu id="0000:{index}:00.0"><product_name>{name}</product_name>
<persistence_mode>Enabled</persistence_mode><vbios_version>96.00.1</vbios_version>
<gpu_recovery_action>None</gpu_recovery_action>
<pci><pci_gpu_link_info><link_widths><max_link_width>16x</max_link_width>
<current_link_width>16x</current_link_width></link_widths></pci_gpu_link_info></pci>
<fb_memory_usage><total>81559 MiB</total></fb_memory_usage>
<ecc_mode><current_ecc>Enabled</current_ecc></ecc_mode>
<ecc_errors><volatile><sram_uncorrectable_parity>0</sram_uncorrectable_parity></volatile>
<aggregate><sram_threshold_exceeded>No</sram_threshold_exceeded></aggregate></ecc_errors>
<remapped_rows><remapped_row_pending>No</remapped_row_pending></remapped_rows>
<fabric><state>Completed</state><status>Success</status></fabric></gpu>"""


def healthy(state):
    found = {"commands": {}, "files": {}, "links": {}}
    for need in needs_of(state, checks_for(state)):
        units = [name for name, words in need.commands.items() if words[0] == "systemctl"]
        found["commands"] |= dict.fromkeys(units, RUNNING)
        found["links"] |= {pattern: [] for pattern in need.links}
    for part in (_system, _rails, _accelerators, _cache, _storage, _kubernetes):
        part(state, found["commands"], found["files"], found["links"])
    found["commands"] = {
        name: {"status": 0, "out": out if isinstance(out, str) else json.dumps(out), "err": ""}
        for name, out in found["commands"].items()
    }
    return found | {
        "hostname": f"{state.name}.example.com",
        "asked": [100, 101],
        "clock": [100.2, 100.8],
    }


def _system(state, commands, files, links):
    host = state.address.partition("/")[0]
    files |= {f"/proc/sys/{k.replace('.', '/')}": f"{v}\n" for k, v in state.sysctls.items()}
    files |= {
        "/etc/os-release": 'NAME="Rocky Linux"\nID="rocky"\nVERSION_ID="9.6"\n',
        "/sys/fs/selinux/enforce": "1",
        "/etc/selinux/config": "# SELINUX=disabled\nSELINUX=enforcing\n",
        "/etc/hostname": f"{state.name}\n",
        "/etc/hosts": f"{host} {state.name}\n",
        "/proc/cmdline": "ro iommu=pt\n",
        "/proc/sys/kernel/osrelease": "5.14.0-570\n",
        f"{DMI}/bios_version": "1.1.3\n",
        f"{DMI}/product_serial": "S1\n",
    }
    bond = {"mode": "802.3ad", "ad_info": {"num_ports": 2, "partner_mac": "44:38:39:ff:00:00"}}
    commands |= {
        "df": "Avail\n 800G\n",
        "chronyc": "0A000001,10.0.0.1,2,1798200000.1,0.000001,0,0,-1.2,0,0.1,0.001,0.001,64.2,Normal\n",
        "sshd": "port 22\npasswordauthentication no\nkbdinteractiveauthentication no\n",
        "auditctl": "".join(
            f"-w /x -k rackwright-{k}\n" for k in ("accounts", "sudo", "ssh", "modules")
        ),
        "sha256sum": "",
        "ip links": [{"addr_info": [{"local": host}], "linkinfo": {"info_data": bond}}],
    }


def _rails(state, commands, files, links):
    for name in ("ip address", "ip route", "ip rule"):
        commands[name] = []
    heard, commands["gids"] = [], ""
    for number, rail in enumerate(state.rails):
        address, device = rail.address.partition("/")[0], f"/sys/class/infiniband/{rail.device}"
        info = [
            {"family": "inet", "local": address, "prefixlen": int(rail.address[-2:])},
            {"family": "inet6"},
        ]
        commands["ip address"].append(
            {"ifname": rail.interface, "operstate": "UP", "mtu": rail.mtu, "addr_info": info}
        )
        commands["ip rule"].append({"src": address, "table": str(rail.table)})
        commands["ip route"] += [
            {
                "dst": r.to.replace("0.0.0.0/0", "default"),
                "gateway": r.via,
                "dev": rail.interface,
                "table": str(r.table),
            }
            for r in rail.routes
        ]
        sysfs = {
            "ports/1/state": "4: ACTIVE",
            "ports/1/rate": f"{rail.speed} Gb/sec (4X NDR)",
            "ports/1/link_layer": "Ethernet" if rail.type == "roce" else "InfiniBand",
            "node_type": "1: CA",
            "fw_ver": "28.41.1000",
            "device/current_link_width": "16",
            "device/max_link_width": "16",
            "device/sriov_numvfs": str(rail.vfs),
        }
        files |= {f"{device}/{name}": f"{text}\n" for name, text in sysfs.items()}
        card = [f"/sys/devices/pci0000:15/0000:15:01.0/0000:2{number}:00.0"]
        links |= {f"{device}/device": card, f"/sys/class/net/{rail.interface}/device": card}
        gid = IPv6Address(int(IPv6Address(f"::ffff:{address}"))).exploded
        commands["gids"] += (
            f"{device}/ports/1/gids/5:{gid}\n{device}/ports/1/gid_attrs/types/5:RoCE v2\n"
        )
        chassis = {"name": [{"value": rail.switch}], "id": [{"type": "mac", "value": "x"}]}
        heard.append(
            {
                "name": rail.interface,
                "chassis": [chassis],
                "port": [{"id": [{"type": "ifname", "value": rail.switch_port}]}],
            }
        )
        commands |= {
            f"dcb app {rail.interface}": {"dscp_prio": [[26, 3], [48, 6]]},
            f"dcb pfc {rail.interface}": {"prio_pfc": [n == 3 for n in range(8)]},
            f"nodedesc {rail.device}": f"Node Description:....MF0;{rail.switch}:MQM9700/U1\n",
            f"nodeinfo {rail.device}": f"NumPorts:....65\nLocalPort:....{rail.switch_port}\n",
        }
    commands |= {
        "lldpctl": {"lldp": [{"interface": heard}]},
        "pcie-acs": "ConditionResult=yes\nConditionTimestamp=Mon\n",
        "lspci": "0000:16:00.0 PCI bridge [0604]: A switch [1000:c030]\n\t\tACSCtl:\tSrcValid- TransBlk-\n",
    }


def _accelerators(state, commands, files, links):
    if not (gpus := state.gpus):
        return
    each, name, driver = range(gpus.count), gpus.names[0], gpus.driver or "580.178.04"
    card = {
        "PCI Bus": "0000:05:00.0",
        "Card Series": "Aqua Vanjaram [Instinct MI300X]",
        "VBIOS version": "113-1",
        "VRAM Total Memory (B)": str(192 << 30),
    }
    commands |= {
        "nvidia-smi": f"<nvidia_smi_log><driver_version>{driver}</driver_version>"
        + "".join(GPU.format(index=index, name=name) for index in each)
        + "</nvidia_smi_log>",
        "nvlink": "".join(f"GPU {n}: {name}\n" + "\t Link 0: 26.562 GB/s\n" * 18 for n in each),
        "nv-fabricmanager": f"Fabric Manager version is : {driver}\n",
        "nvlsm": "4242\n",
        "rocm-smi": {f"card{n}": card for n in each} | {"system": {"Driver version": "6.12.12"}},
        "npu-smi": "".join(f"\t{n}   0   {n}   Ascend 910B3\n\t{n}   1   -   Mcu\n" for n in each),
    }
    for port in state.npu_ports:
        commands[f"hccn_tool -ip {port.device}"] = (
            f"ipaddr:{port.address}\nnetmask:{port.netmask}\n"
        )
        commands[f"hccn_tool -link {port.device}"] = "link status: UP\n"
    files |= {
        "/proc/driver/nvidia/version": f"NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  {driver}  Release Build\n",
        "/sys/module/nvidia_fs/version": "2.26\n",
        "/sys/class/infiniband/any/ports/1/state": "4: ACTIVE\n",
        "/sys/class/infiniband/any/ports/1/rate": "400 Gb/sec (4X NDR)\n",
        "/usr/local/Ascend/driver/version.info": "Version=24.1.0\n",
        "/etc/hccn.conf": "".join(
            f"{key}_{p.device}={getattr(p, key)}\n"
            for p in state.npu_ports
            for key in ("address", "netmask", "gateway")
        ),
        "/etc/nccl.conf": "# ours\n" + "".join(f"{k}={v}\n" for k, v in state.nccl.items()),
        "/etc/ucx/ucx.conf": "".join(f"{k}={v}\n" for k, v in state.ucx.items()),
        "/etc/profile.d/hccl.sh": "".join(f"export {k}='{v}'\n" for k, v in state.hccl.items()),
    }


def _cache(state, commands, files, links):
    disk = {
        "size": 3_840_755_982_336,
        "type": "disk",
        "rm": False,
        "rota": False,
        "model": "X",
        "mountpoints": [None],
    }
    system = disk | {"name": "nvme8n1", "children": [{"mountpoints": ["/"]}]}
    commands["lsblk"] = {
        "blockdevices": [*(disk | {"name": f"nvme{n}n1"} for n in range(8)), system]
    }
    files |= {
        "/etc/fstab": "UUID=1 /cache/0 xfs noatime 0 0\n",
        "/proc/mdstat": f"md127 : active raid0 {' '.join(f'nvme{n}n1[{n}]' for n in range(8))}\n",
        "/proc/self/mountinfo": "40 30 9:127 / /cache/0 rw,noatime shared:9 - xfs /dev/md127 rw\n",
    }


def _storage(state, commands, files, links):
    if not (storage := state.storage):
        return
    for mount in (*storage.mounts, *storage.file_systems):
        kind = getattr(mount, "type", "fuse.juicefs").replace("nfs", "nfs4")
        files["/proc/self/mountinfo"] += f"50 30 0:61 / {mount.path} rw shared:3 - {kind} x rw\n"
        commands[mount.path] = "4096\n"
    for mount in storage.file_systems:
        cache = {"CacheDir": "/run/cache-0", "CacheSize": mount.cache_size, "Readahead": 32 << 20}
        commands[f"{mount.path}/.config"] = {"Version": "1.4.1", "Chunk": cache}
    links |= {path: [path] for path in links if path.startswith("/sys/module/")}
    for number, target in enumerate(storage.targets):
        files[f"/sys/class/nvme/nvme{number}/address"] = f"traddr={target.address},trsvcid=4420\n"
        files[f"/sys/class/nvme/nvme{number}/state"] = "live\n"


def _kubernetes(state, commands, files, links):
    commands["kubectl"] = {
        "metadata": {
            "labels": state.kubernetes.labels if state.kubernetes else {},
            "annotations": {},
        },
        "spec": {"taints": [{"key": "team", "value": "a", "effect": "NoSchedule"}]},
        "status": {
            "conditions": [{"type": "Ready", "status": "True"}],
            "nodeInfo": {"kubeletVersion": "v1.34.3"},
            "allocatable": dict.fromkeys(GPU_RESOURCES.values(), "8") | {"rdma/compute": "63"},
        },
    }
    commands |= {"readyz": "ok", "openssl": "Certificate will not expire\n"}
