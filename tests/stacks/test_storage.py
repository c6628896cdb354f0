"""What the stacks declare for each kind of store."""

import json
import re

import pulumi
import pytest
from cryptography import x509

from stack_support import declare_fleet, revealed
from stores import BUCKET, DISK, community, declare_stores, user
from support import CONTROL, cluster, fleet, gpus


@pytest.fixture(scope="module")
def built(stacks):
    return stacks["community a"]


def claim(stack, name):
    return stack["PersistentVolumeClaim", name]["spec"]


def test_each_pool_has_a_class_that_keeps_its_volumes(built):
    classes = built.of_kind("StorageClass")
    assert {name: found["provisioner"] for name, found in classes.items()} == {
        **dict.fromkeys(("fast", "bulk"), "rook-ceph.cephfs.csi.ceph.com"),
        **dict.fromkeys(
            ("fast-block", "bulk-block", "block-only-block"), "rook-ceph.rbd.csi.ceph.com"
        ),
        "bulk-object": "rook-ceph.ceph.rook.io/bucket",
        "scale": "spectrumscale.csi.ibm.com",
        "weka": "csi.weka.io",
        **dict.fromkeys(
            ("lustre", "nfs", "disks", "own", "central"), "kubernetes.io/no-provisioner"
        ),
    }
    assert {found["reclaimPolicy"] for found in classes.values()} == {"Retain"}
    vast = built["Release", "vast-csi"]["values"]
    assert list(vast["storageClasses"]) == ["vast"]
    assert vast["storageClassDefaults"] == {"reclaimPolicy": "Retain"}
    assert claim(built, "vision/mapr")["storageClassName"] == "mapr"
    assert claim(built, "vision/rbd")["accessModes"] == ["ReadWriteOnce"]
    assert claim(built, "vision/disks")["accessModes"] == ["ReadWriteOncePod"]
    assert built["PersistentVolume", "disks.vision.disks"]["spec"]["local"]["path"].endswith(DISK)


def test_ceph_takes_only_the_named_disks_and_spreads_over_racks(built):
    spec = built["CephCluster", "rook-ceph/ceph"]["spec"]
    named = re.compile(spec["storage"]["devicePathFilter"])
    assert named.match("/dev/disk/by-id/nvme-KIOXIA_1")
    assert not named.match("/dev/disk/by-id/nvme-SAMSUNG_1")
    assert not spec["storage"]["useAllDevices"]
    assert '"values": ["osd"]' in json.dumps(spec["placement"]["all"])
    coded = {"failureDomain": "rack", "erasureCoded": {"dataChunks": 4, "codingChunks": 2}}
    assert built["CephBlockPool", "rook-ceph/bulk-block-data"]["spec"] == coded
    assert built["StorageClass", "bulk"]["parameters"]["pool"] == "bulk-coded"
    assert built["StorageClass", "bulk-block"]["parameters"]["dataPool"] == "bulk-block-data"
    alone = built["CephObjectStore", "rook-ceph/bulk"]["spec"]["gateway"]
    assert (alone["instances"], "podAntiAffinity" in alone["placement"]) == (2, False)


def test_only_volumes_that_start_closed_are_opened_and_no_update_waits_for_that(built):
    jobs = {name: job for name, job in built.of_kind("Job").items() if "/open-" in name}
    assert jobs.keys() == {
        f"vision/open-{n}" for n in ("fast", "fast-warm", "bulk", "rbd", "disks")
    }
    assert all(job["metadata"]["annotations"]["pulumi.com/skipAwait"] for job in jobs.values())


def test_a_volumes_jobs_pass_the_guard_where_the_gpus_runtime_is_the_sites(tmp_path):
    pools = {"gpu": gpus(2), "osd": {"server": "storage-nvme", "count": 3, "role": "storage"}}
    own = {"type": "ceph", "pool": "osd", "disks": "/dev/disk/by-id/nvme-*"}
    design = cluster(
        {name: pool | {"selector": {"kind": name}} for name, pool in pools.items()},
        None,
        adopt={"kubeconfig": "cloud"},
        platform={"components": {"gpu-operator": "site", "network-policy": "site"}},
        storage={"ceph": own | {"retention": "30d", "delete_expired": True}},
        tenants={"vision": {"volumes": {"runs": {"storage": "ceph", "size": "1TB"}}}},
    )
    stack = declare_fleet(tmp_path, fleet(design))["a"]
    guard = stack["ValidatingAdmissionPolicy", "rackwright-tenant-shares"]
    assert "must set NVIDIA_VISIBLE_DEVICES to void" in json.dumps(guard)
    ageing = stack["CronJob", "vision/age-runs"]["spec"]["jobTemplate"]
    for job in (stack["Job", "vision/open-runs"], ageing):
        (container,) = job["spec"]["template"]["spec"]["containers"]
        assert container["env"] == [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}]


def test_gateways_that_share_a_port_never_share_a_node(tmp_path):
    own = {"type": "ceph", "pool": "osd", "disks": "/dev/disk/by-id/nvme-*", "serves": "object"}
    nodes = {"control": CONTROL, "osd": {"server": "storage-nvme", "count": 3, "role": "storage"}}
    stack = declare_fleet(tmp_path, fleet(cluster(nodes, None, storage={"a": own, "b": own})))["a"]
    gateways = [found["spec"]["gateway"] for found in stack.of_kind("CephObjectStore").values()]
    assert [gateway["instances"] for gateway in gateways] == [1, 1]
    for gateway in gateways:
        ((term,),) = gateway["placement"]["podAntiAffinity"].values()
        assert term["labelSelector"] == {"matchLabels": {"app": "rook-ceph-rgw"}}


def declare_gateway(folder, count=3, **keys):
    own = {"type": "ceph", "pool": "osd", "disks": "/dev/disk/by-id/nvme-*", "serves": "object"}
    osd = {"server": "storage-nvme", "count": count, "role": "storage"}
    design = cluster({"control": CONTROL, "osd": osd}, None, storage={"a": own | keys})
    stack = declare_fleet(folder, fleet(design))["a"]
    return stack, stack["CephObjectStore", "rook-ceph/a"]["spec"]["gateway"]


def test_cephs_gateways_speak_only_tls_and_restart_with_a_new_certificate(tmp_path):
    stack, gateway = declare_gateway(tmp_path)
    assert (gateway["securePort"], "port" in gateway) == (7480, False)
    secret = stack["Secret", f"rook-ceph/{gateway['sslCertificateRef']}"]
    assert secret["type"] == "kubernetes.io/tls"
    assert secret["metadata"]["annotations"]["rackwright.io/keep"]
    data = revealed(secret["stringData"])
    chain, roots = (
        x509.load_pem_x509_certificates(data[k].encode()) for k in ("tls.crt", "ca.crt")
    )
    chain[0].verify_directly_issued_by(roots[0])
    names = chain[0].extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert "rook-ceph-rgw-a.rook-ceph.svc" in names.get_values_for_type(x509.DNSName)
    assert len(names.get_values_for_type(x509.IPAddress)) == 3
    assert declare_gateway(tmp_path)[1]["annotations"] == gateway["annotations"]
    assert declare_gateway(tmp_path, 4)[1]["annotations"] != gateway["annotations"]


def test_cephs_gateways_go_without_tls_when_told_to(tmp_path):
    _, gateway = declare_gateway(tmp_path, plain_http=True)
    assert (gateway["port"], "securePort" in gateway) == (7480, False)


def test_each_class_of_buckets_has_a_policy_that_asks_for_a_limit(built):
    name = "rackwright-bulk-object-limit"
    policy = built["ValidatingAdmissionPolicy", name]["spec"]
    (matched,) = policy["matchConstraints"]["resourceRules"]
    assert matched["resources"] == ["objectbucketclaims"]
    assert '"bulk-object"' in policy["validations"][0]["expression"]
    assert built["ValidatingAdmissionPolicyBinding", name]["spec"]["validationActions"] == ["Deny"]


def test_nodes_mount_ceph_with_a_key_that_their_kernels_know(built):
    keys = built["CephCluster", "rook-ceph/ceph"]["spec"]["security"]["cephx"]["csi"]
    assert (keys["keyType"], keys["keyRotationPolicy"]) == ("aes", "KeyGeneration")


def test_the_example_has_its_tenants_volumes_on_its_central_store(stacks):
    assert "rackwright-central/central-prepare" in stacks["central"].of_kind("Job")
    for name in ("hub", "h100-east", "inference", "cloud-h100"):
        for volume in ("language/corpus", "vision/language-corpus", "vision/home"):
            assert claim(stacks[name], volume)["storageClassName"] == "central"


def test_a_tenant_can_claim_no_more_of_a_class_than_the_spec_gives(built):
    def hard(tenant, kind):
        limits = built["ResourceQuota", f"{tenant}/storage"]["spec"]["hard"]
        return limits[f"{kind}.storageclass.storage.k8s.io/requests.storage"]

    assert [hard("vision", "weka"), hard("vision", "bulk"), hard("speech", "weka")] == [
        "2T",
        "4T",
        "0",
    ]


def test_files_age_down_the_tiers(built):
    def job(name):
        pod = built["CronJob", f"vision/age-{name}"]["spec"]["jobTemplate"]["spec"]["template"][
            "spec"
        ]
        used = [volume["persistentVolumeClaim"]["claimName"] for volume in pod["volumes"]]
        return *used, *pod["containers"][0]["command"][-2:]

    assert job("fast") == ("fast", "fast-warm", "2592000", "move")
    assert job("fast-warm") == ("fast-warm", "fast-central", "31536000", "move")
    assert job("nfs") == ("nfs", "172800", "delete")


def test_a_volume_is_one_folder_in_a_built_and_an_adopted_cluster(stacks, built):
    name = "central.vision.data"
    assert (
        built["PersistentVolume", name]["spec"]["local"]["path"]
        == "/storage/central/volumes/vision/data"
    )
    driver = stacks["community b"]["PersistentVolume", name]["spec"]["csi"]
    assert (driver["volumeAttributes"], driver["readOnly"]) == (
        {"subPath": "volumes/vision/data"},
        False,
    )
    assert stacks["community b"]["PersistentVolume", "central.speech.vision-data"]["spec"]["csi"][
        "readOnly"
    ]
    options = stacks["community b"]["PersistentVolume", "central.warm"]["spec"]["mountOptions"]
    assert "download-limit=12500" in options  # half of 100G, over four nodes


def test_the_central_stack_has_every_clusters_limits_and_the_schedules(stacks):
    central = stacks["community central"]
    assert central["ConfigMap", "rackwright-central/central-store"]["data"][
        "quotas"
    ].splitlines() == [
        "volumes/vision/bulk-central 2000000000000B 0",
        "volumes/vision/data 9000000000000B 1000000",
        "volumes/vision/fast-central 2000000000000B 0",
        "volumes/vision/home 1000000000000B 0",
        "volumes/vision/home/users/ann 1000000000B 500",
    ]
    jobs = {
        name.rpartition("-")[2]: job["spec"] for name, job in central.of_kind("CronJob").items()
    }
    assert {name: None if spec["suspend"] else spec["schedule"] for name, spec in jobs.items()} == {
        "backup": "0 */1 * * *",
        "snapshot": "0 */6 * * *",
        "offsite": "0 0 * * *",
        "restore": None,
    }


def test_the_enterprise_edition_gets_its_cache_group_and_its_mirror(stacks):
    grouped, mirrored = stacks["enterprise a"], stacks["enterprise b"]
    assert (
        "cache-group=a"
        in grouped["PersistentVolume", "central.vision.data"]["spec"]["mountOptions"]
    )
    assert grouped["WarmUp", "rackwright-system/text"]["spec"]["targetsFrom"] == {
        "files": ["/volumes/vision/data/text"]
    }
    login = mirrored["Secret", "rackwright-system/central-login"]["stringData"]
    assert (login["NAME"], login["META_PASSWORD"]) == ("acme-mirror", "hidden-mirror_token")
    # Whatever of these the driver or the operator is given, it puts on a command line.
    given = mirrored["Secret", "rackwright-system/central-csi"]["stringData"]
    assert (given["name"], given["token"]) == ("acme-mirror", "")
    assert "hidden-" not in json.dumps(given)
    assert mirrored["PersistentVolume", "central.vision.data"]["spec"]["csi"]["readOnly"]
    assert not stacks["enterprise central"].of_kind("CronJob")


def test_every_credential_is_inside_a_secret(stacks):
    for name, stack in stacks.items():
        if " " in name:
            assert "hidden-" in json.dumps(revealed(list(stack.resources.values())))
            assert "hidden-" not in json.dumps(revealed(list(stack.resources.values()), "secret"))


def test_the_resources_are_the_same_for_4_nodes_and_400(built, tmp_path):
    assert declare_stores(tmp_path, community(400))["a"].resources.keys() == built.resources.keys()


def test_a_missing_credential_is_named(tmp_path):
    with pytest.raises(pulumi.RunError, match="RACKWRIGHT_STORE_ACCESS_KEY, which is not set"):
        declare_fleet(
            tmp_path, fleet(user(), central={"cluster": "a", "store": {"objects": BUCKET}})
        )
