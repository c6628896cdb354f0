"""A dev machine's home lasts, or the job is refused."""

import json

import pytest

from rackwright.core.errors import BadInputError
from rackwright.plan.platform.profile import profiles
from rackwright.render.workloads.job_file import load_job

from support import CONTROL, gpus, planned

SHARED = {"type": "existing", "storage_class": "shared"}
LOCAL = {"type": "local-nvme", "pool": "gpu"}
VOLUME = {"storage": "s", "size": "1TB"}


@pytest.fixture
def home_claim(tmp_path):
    def find(tenants, storage, nodes=2, **keys):
        pools = {"control": CONTROL, "gpu": gpus(nodes, cache={})}
        profile = profiles(planned(pools, None, tenants=tenants, storage=storage))["t"]
        job = {"kind": "dev", "name": "d", "image": "a:1", "user": "ann"} | keys
        (tmp_path / "j").write_text(json.dumps(job))
        pod = load_job(tmp_path / "j").manifests(profile)[0]["spec"]["template"]["spec"]
        mounts = {m["mountPath"]: m["name"] for m in pod["containers"][0]["volumeMounts"]}
        volume = next(v for v in pod["volumes"] if v["name"] == mounts["/home/ann"])
        return volume["persistentVolumeClaim"]["claimName"]

    return find


def test_with_no_volume_it_says_who_can_add_one(home_claim):
    with pytest.raises(BadInputError, match=r"(?s)/home/ann would not.*give the tenant t a volume"):
        home_claim({"t": {}}, {})


def test_a_volume_of_another_name_has_to_be_named(home_claim):
    site = {"t": {"volumes": {"homes": VOLUME}}}, {"s": SHARED}
    with pytest.raises(BadInputError, match="set 'home:' to one of: homes"):
        home_claim(*site)
    assert home_claim(*site, home="homes") == "homes"


def test_a_local_disk_will_do_only_in_a_pool_of_one_node(home_claim):
    with pytest.raises(BadInputError, match="another folder on each node"):
        home_claim({"t": {}}, {"home": LOCAL})
    assert home_claim({"t": {}}, {"home": LOCAL}, nodes=1) == "home"


def test_another_tenants_volume_will_not_do(home_claim):
    tenants = {"t": {}, "u": {"volumes": {"data": VOLUME | {"shared_with": "t"}}}}
    store = {"type": "nfs", "address": "files.example.com:/export", "quotas": True}
    with pytest.raises(BadInputError, match="can only be read"):
        home_claim(tenants, {"s": store}, home="u-data")
