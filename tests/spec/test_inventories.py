"""An inventory means what it means to Ansible, or is refused with its place."""

import json

import pytest

from rackwright.core.errors import BadInputError
from rackwright.spec.hosts import read_hosts

from generated_inventories import ansibles_answers, answers, our_answer
from host_samples import INI, YAML, write_files

VAULT = "$ANSIBLE_VAULT;1.1;AES256\n6162\n"


@pytest.fixture
def read(tmp_path):
    def listing(files, **columns):
        files = files if isinstance(files, dict) else {"hosts": files}
        return read_hosts(write_files(tmp_path / "inventory", files), columns)

    return listing


def test_generated_inventories_mean_what_ansible_says(tmp_path):
    """benchmarks/inventories.py tries more seeds."""
    for source, ours, theirs in answers(range(8), tmp_path):
        assert ours == theirs, source


def test_written_inventories_mean_what_ansible_says(tmp_path):
    files = {
        "sample.ini": INI.replace("serial_number", "serial").replace(
            " ansible_host=solo.example.com", ""
        ),
        "depth": "[z]\nn1\n[a]\nn1\n[z:children]\na\n[a:vars]\nrack=child\n[z:vars]\nrack=parent\n",
        "comments": "[a]\nn1 serial=S#1\n[b]\nn2\n[b:vars]\nserial=S # 2\nrack='R1' # note\n",
        "anchors.yml": "a:\n  note: x\n  hosts:\n    n1: &r {rack: !unsafe R1}\n    n2: {<<: *r, serial: S}\n",
        "escapes.json": json.dumps(
            {"a": {"hosts": {"n1": {"note": "🙂", "rack": {"__ansible_unsafe": "R1"}}}}}
        ),
    }
    sources = [write_files(tmp_path / "in", files) / name for name in files]
    assert list(map(our_answer, sources)) == ansibles_answers(sources, tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [INI, YAML], ids=["ini", "yaml"])
def test_an_inventory_from_windows_reads_the_same(read, text, encoding):
    clean = [(host.values, host.groups) for host in read(text).hosts]
    saved = read(text.replace("\n", "\r\n").encode(encoding)).hosts
    assert [(host.values, host.groups) for host in saved] == clean
    assert clean[-1][1] == ["gpu-a", "workers"]


def test_a_comment_after_a_groups_rack_is_no_part_of_it(read):
    assert read("[a]\nn1\n[a:vars]\nrack = R1  # by the door\n").hosts[0].values["rack"] == "R1"


def test_a_host_counts_once_however_many_files_list_it(read, monkeypatch):
    monkeypatch.setattr("rackwright.spec.hosts.limits.MAX_HOSTS", 12)
    hosts = {f"n{n}": {"macs": [f"02:00:00:00:00:0{n}"]} for n in range(9)}
    files = {"a.json": json.dumps({"a": {"hosts": hosts}}, indent=1), "b": "\n".join(hosts)}
    assert len(read(files).hosts) == 9


def test_a_host_that_is_named_like_a_group_is_kept(read):
    assert [host.name for host in read("[all]\nlogin\n[login]\nn1\n").hosts] == ["login", "n1"]


def test_digits_stay_as_they_are_written(read):
    (host,) = read("a:\n  hosts:\n    n1: {serial: 0123, mac: 10:11:22:33:44:55}\n").hosts
    assert host.values == {"name": "n1", "serial": "0123", "macs": ["10:11:22:33:44:55"]}


def test_a_file_of_bare_names_is_an_inventory(tmp_path):
    (tmp_path / "hosts").write_text("# node list\nmaster\nnode\nworker[1:2]\n10.0.0.9\n")
    names = [host.name for host in read_hosts(tmp_path / "hosts").hosts]
    assert names == ["master", "node", "worker1", "worker2", "ip-10-0-0-9"]


def test_columns_choose_variables(read):
    text = "n1 ansible_host=192.0.2.1 ip=10.0.0.1 nics=\"[{'a':'10.0.0.2'}]\" life=spare\n"
    assert read(text).hosts[0].values == {"name": "n1", "address": "192.0.2.1"}
    assert read(text).notes == ["These hold addresses that are not read: ip, nics.0.a"]
    assert read(text, address="ip", bmc="nics.0.a", state="life").hosts[0].values == {
        "name": "n1",
        "address": "10.0.0.1",
        "bmc": "10.0.0.2",
        "state": "spare",
    }
    with pytest.raises(BadInputError, match="address: no host has the variable 'ipp'"):
        read(text, address="ipp")
    with pytest.raises(BadInputError, match="hosts:2: the variable 'ansible_host' has addresses"):
        read(text + "n2 ansible_host=192.0.2.2\n", address="ip")


@pytest.mark.parametrize("reached", ["n1.example.com", "127.0.0.1"])
def test_a_name_or_a_tunnel_is_not_the_nodes_address(read, reached):
    assert read(f"n1 ansible_host={reached} ip=10.0.0.1").hosts[0].values["address"] == "10.0.0.1"


def test_what_is_not_read_is_named(read):
    listing = read(
        {
            "hosts.yml": "a:\n  hosts: {n1: {bmc: n1-bmc}}\n  host: {n2: }\n",
            "group_vars/all/site.yml": "ntp: [10.0.0.1]\nx: 1\nx: 2\n",
            "group_vars/all/vault.yml": VAULT,
        }
    )
    assert listing.ignored == ["ntp"]
    said = "\n".join(listing.notes)
    for part in ("a.host (", "hosts.yml:3)", "no address: bmc", "group_vars/all/vault.yml"):
        assert part in said


CHAIN = "".join(f"[g{n}:children]\ng{n + 1}\n" for n in range(101)) + "[g101]\nn1\n"
REFUSED = {
    "hosts:1: the variable 'lan.0.addr' has addresses": "n1 lan=\"[{'addr':'10.0.0.1'}]\"",
    "hosts:1: ipmi_ip: differs from bmc_ip": "n1 bmc_ip=10.1.0.1 ipmi_ip=10.1.0.2",
    "hosts:4: the group 'gpus' has no section": "[gpu]\nn1\n[a:children]\ngpus\n",
    "hosts:3: the group 'gpus' has no section": "[gpu]\nn1\n[gpus:vars]\nrack=R1\n",
    "hosts:4: groups contain each other": "[a:children]\nb\n[b:children]\na\n",
    "groups are nested over the limit of 100 levels": CHAIN,
    "hosts:1: is not a line of an inventory": "[a:child]\nb\n",
    "hosts:3: is not a line of an inventory": "[a]\n[a:vars]\nn1\n",
    "hosts:2: the ends of the range": "[a]\nn[01:100]\n",
    "hosts:2: this is not a range": "[a]\nn[1-4]\n",
    "hosts:3: ansible_group_priority is not": "[a]\n[a:vars]\nansible_group_priority=high\n",
    "hosts:4: a.hosts.n1: duplicate key": "a:\n  hosts:\n    n1:\n    n1:\n",
    "hosts:2: 'hosts' is not a mapping": "a:\n  hosts: [n1]\n",
    "hosts:1: sets up an inventory plugin": "plugin: netbox.netbox.nb_inventory\n",
    "hosts: is a script": "#!/bin/sh\necho {}\n",
    "hosts: is a vault": VAULT,
    "n1: is a vault, which is not opened, and may hold": {"hosts": "n1", "host_vars/n1": VAULT},
    "n1:1: ip: a vault is not opened": {
        "hosts": "n1",
        "host_vars/n1": "ip: !vault $ANSIBLE_VAULT;",
    },
    "n1:2: ip: duplicate key": {"hosts": "n1", "host_vars/n1": "ip: 10.0.0.1\nip: 10.0.0.2"},
    "all:1: does not hold variables": {"hosts": "n1", "group_vars/all": "rack=R1"},
    "a.yml:1: not valid YAML.*\n.*Markdown fence": {"a.yml": "```yaml\na: {hosts: n1}\n```\n"},
    "a.json:1: starts with a comment": {"a.json": '// ours\n{"a": {"hosts": "n1"}}'},
    "a.toml: nested over the limit": {"a.toml": "a." * 101 + "b = 1"},
    "ranges expand to over the limit": "n[1:2001]\n" * 1000,
    "a.toml:2: is not valid TOML": {"a.toml": "[a.hosts]\nn1\n"},
    "a.toml:4: ip: a template": {
        "a.toml": '[a.hosts.n1]\nip = "10.0.0.1"\n[a.hosts.n2]\nip = "{{ x }}"'
    },
}


@pytest.mark.parametrize("said", REFUSED)
def test_a_doubtful_inventory_is_refused_at_its_place(read, said):
    with pytest.raises(BadInputError, match=said):
        read(REFUSED[said])


def test_the_limit_is_on_a_folders_files_together(read, monkeypatch):
    monkeypatch.setattr("rackwright.spec.hosts.limits.MAX_HOSTS", 3)
    assert len(read({"a": "n[1:2]", "b": "n[2:3]"}).hosts) == 3
    with pytest.raises(BadInputError, match="over the limit of 3 nodes"):
        read({"c": "n4"})


def test_a_link_that_loops_is_refused(read, tmp_path):
    read("n1")
    (tmp_path / "inventory/again").symlink_to(tmp_path / "inventory")
    with pytest.raises(BadInputError, match="again: is a link to a folder that holds it"):
        read("n1")


def test_two_hosts_with_one_short_name_are_refused(rackwright, tmp_path):
    (tmp_path / "hosts").write_text("[a]\nn1.hall[1:2].example.com\n")
    assert "n1 is on line 2 too" in rackwright("hosts", "hosts", expect=2).err
