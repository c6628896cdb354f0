"""The rules under promtool, and the node exporter's real metrics."""

import json
import subprocess
import tarfile

import pytest

from rackwright.lab.go_programs import go_program
from rackwright.render.monitoring import dashboards, rule_groups
from rackwright.runners.tools.debian import debian_program

from exporters import dcgm_fields, emitted, panel_queries, rules, used
from support import reference

GPU, NIC = '{node="n",gpu="0"}', '{node="n",device="mlx5_0"}'
JOB, CLAIM = '{namespace="t",workload="j"}', '{namespace="t",persistentvolumeclaim="v"}'
RANK = '{exported_namespace="t",exported_pod="j-rank-0-1-abcde"}'
PORT = {f"node_infiniband_state_id{NIC}": "4x200"}
SENDING = PORT | {f"node_infiniband_port_packets_transmitted_total{NIC}": "0+6000000x200"}


def volume(used, limit):
    return lambda n: {
        f"kubelet_volume_stats_{used}{CLAIM}": f"{n}x20",
        f"kubelet_volume_stats_{limit}{CLAIM}": "1000x20",
    }


def nvlink(*fields):
    return lambda n: {f"DCGM_FI_DEV_NVLINK_{field}{GPU}": f"0x70 {n}x20" for field in fields}


def series(name, labels, shape, **beside):
    return lambda value: {f"{name}{labels}": shape.format(value)} | beside


# The alert, its series with a sample a minute, the minute to look at, and a value just over and
# just under the threshold.
CASES = [
    ("GpuHot", series("DCGM_FI_DEV_GPU_TEMP", GPU, "{}x20"), 10, 86, 85),
    ("GpuHot", series("DCGM_FI_DEV_GPU_TEMP", GPU, "60x{} 90x20"), 15, 8, 10),
    ("GpuUncorrectedMemoryError", series("DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", GPU, "{}x5"), 2, 1, 0),
    ("GpuUncorrectedMemoryError", series("DCGM_FI_DEV_ROW_REMAP_FAILURE", GPU, "{}x5"), 2, 1, 0),
    (
        "GpuCorrectedMemoryErrors",
        series("DCGM_FI_DEV_ECC_SBE_VOL_TOTAL", GPU, "0x70 {}x20"),
        80,
        101,
        98,
    ),
    ("GpuXid", series("DCGM_FI_DEV_XID_ERRORS", GPU, "0x2 {}x5"), 5, 48, 0),
    ("GpuXid", series("DCGM_FI_DEV_XID_ERRORS", GPU, "0x2 {}x5"), 5, 119, 13),
    ("GpuXid", series("DCGM_FI_DEV_XID_ERRORS", GPU, "0x2 {}x5"), 5, 79, 69),
    (
        "NvlinkErrors",
        series(
            *("DCGM_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL", GPU, "0x70 {}x20"),
            **{f"DCGM_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL{GPU}": "0x99"},
        ),
        *(80, 101, 98),
    ),
    # A GPU reports only the fields of its own generation.
    *(
        ("NvlinkErrors", series(name, GPU, "0x70 {}x20"), 80, 101, 98)
        for name in sorted(dcgm_fields())
        if "NVLINK" in name
    ),
    ("NvlinkErrors", nvlink("ERROR_DL_CRC", "ERROR_DL_RECOVERY"), 80, 51, 49),  # these add up
    (
        "NvlinkErrors",
        nvlink("ERROR_DL_CRC", "CRC_FLIT_ERROR_COUNT_TOTAL"),
        80,
        101,
        98,
    ),  # not these
    *(
        (
            "RdmaRetransmits",
            series(f"node_infiniband_{name}_total", NIC, "0+{}x30", **SENDING),
            20,
            6060,
            5940,
        )
        for name in ("roce_adp_retransmits", "packet_sequence_errors", "local_ack_timeout_errors")
    ),
    *(
        (
            "LinkErrors",
            series(f"node_infiniband_{name}_total", NIC, "0x70 {}x20", **PORT),
            80,
            121,
            118,
        )
        for name in ("symbol_error", "port_errors_received", "rx_icrc_encapsulated_errors")
    ),
    ("LinkFlapping", series("node_infiniband_link_downed_total", NIC, "0x70 {}x20"), 80, 2, 1),
    ("CheckpointSlow", series("rackwright_checkpoint_seconds", JOB, "100x60 {}x20"), 70, 150, 149),
    ("JobHung", series("rackwright_training_steps", JOB, "0+1x{} 99x60"), 40, 22, 26),
    ("JobHung", series("rackwright_training_steps", JOB, "5x{} stale"), 18, 60, 16),
    ("JobSlow", series("rackwright_training_steps", JOB, "0+100x99 10000+{}x60"), 135, 79, 81),
    ("JobPowerDropped", series("DCGM_FI_DEV_POWER_USAGE", RANK, "600x60 {}x30"), 80, 359, 360),
    ("VolumeNearlyFull", volume("used_bytes", "capacity_bytes"), 10, 901, 900),
    ("VolumeNearlyOutOfFiles", volume("inodes_used", "inodes"), 10, 901, 900),
]


@pytest.fixture
def promtool(tmp_path):
    def run(*words, **files):
        for name, content in {"rules": {"groups": rule_groups()}, **files}.items():
            (tmp_path / name).write_text(json.dumps(content))
        command = [debian_program("promtool", "prometheus", print), *words]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        return (done.stdout + done.stderr) * bool(done.returncode)

    return run


def failures(promtool, given, minute, query, expected):
    look = {
        "expr": query,
        "eval_time": f"{minute}m",
        "exp_samples": [{"labels": "{}", "value": expected}],
    }
    inputs = [{"series": name, "values": values} for name, values in given.items()]
    tests = {
        "rule_files": ["rules"],
        "group_eval_order": [group["name"] for group in rule_groups()],
        "tests": [{"interval": "1m", "input_series": inputs, "promql_expr_test": [look]}],
    }
    return promtool("test", "rules", "tests", tests=tests)


@pytest.mark.parametrize(("alert", "given", "minute", "over", "under"), CASES)
def test_an_alert_fires_over_its_threshold_and_not_under(
    promtool, alert, given, minute, over, under
):
    query = f'count(ALERTS{{alertname="{alert}",alertstate="firing"}}) or vector(0)'
    assert failures(promtool, given(over), minute, query, 1) == ""
    assert failures(promtool, given(under), minute, query, 0) == ""
    assert failures(promtool, given(under), minute, query, 1) != ""


def test_every_alert_has_a_case():
    assert {case[0] for case in CASES} == {rule["alert"] for rule in rules() if "alert" in rule}


def test_gpu_hours_count_running_pods_alone(promtool):
    given = {}
    for pod, phase, values in (("a", "Running", "1x89 0x40"), ("b", "Pending", "1x130")):
        labels = f'namespace="t",pod="{pod}"'
        given[f'kube_pod_container_resource_requests{{{labels},resource="nvidia_com_gpu"}}'] = (
            "8x130"
        )
        given[f'kube_pod_status_phase{{{labels},phase="{phase}"}}'] = values
    (query,) = (query for query in panel_queries() if query.endswith("/ 60"))
    assert failures(promtool, given, 120, f"round(sum({query}))", 12) == ""


def two_gpus(name, first, second):
    """The first is a rank's, and the second is idle."""
    rank = 'exported_namespace="t",exported_pod="j-rank-0-1-abcde"'
    return {
        f'DCGM_FI_{name}{{node="n",gpu="0",modelName="H100",{rank}}}': first,
        f'DCGM_FI_{name}{{node="n",gpu="1",modelName="H100"}}': second,
    }


def two_replicas(name, leader, follower):
    labels = 'cluster_queue="t",flavor="h",resource="nvidia.com/gpu"'
    return {
        f'kueue_{name}{{{labels},replica_role="leader"}}': leader,
        f'kueue_{name}{{{labels},replica_role="follower"}}': follower,
    }


BUSY = two_gpus("DEV_GPU_UTIL", "96x130", "0x130")
DRAWING = two_gpus("DEV_POWER_USAGE", "650x130", "70x130")
EVICTED, WAITED = (
    'kueue_evicted_workloads_total{reason="Preempted"}',
    "kueue_admission_wait_time_seconds_bucket",
)
# A panel, its series with a sample a minute, and the sum of its lines after two hours.
PANELS = [
    ("gpus/Mean utilisation", BUSY, 48),
    ("gpus/Tensor cores busy", two_gpus("PROF_PIPE_TENSOR_ACTIVE", "0.5x130", "0x130"), 0.25),
    ("gpus/Power", DRAWING, 720),
    ("gpus/Memory in use", two_gpus("DEV_FB_USED", "70000x130", "4x130"), 70004),
    ("gpus/Hottest", two_gpus("DEV_GPU_TEMP", "80x130", "30x130"), 110),
    (
        "gpus/Slowest clocks under load",
        BUSY | two_gpus("DEV_SM_CLOCK", "1400x130", "345x130"),
        1400,
    ),
    (
        "gpus/Corrected memory errors an hour",
        two_gpus("DEV_ECC_SBE_VOL_TOTAL", "5x90 17x40", "9x130"),
        12,
    ),
    ("gpus/Latest Xid", two_gpus("DEV_XID_ERRORS", "0x90 79x40", "0x130"), 79),
    ("queues/Power of a job's GPU", DRAWING, 650),
    ("tenants/Mean utilisation", BUSY, 96),
    ("queues/Waiting", two_replicas("pending_workloads", "3x130", "3x130"), 3),
    ("queues/Running", two_replicas("admitted_active_workloads", "2x130", "2x130"), 2),
    ("queues/GPUs held", two_replicas("cluster_queue_resource_usage", "8x130", "16x130"), 8),
    ("queues/GPUs guaranteed", two_replicas("cluster_queue_nominal_quota", "8x130", "16x130"), 8),
    ("queues/Evictions an hour", {EVICTED: "_x100 1x30"}, 1),  # the first ever
    ("queues/Evictions an hour", {EVICTED: "_x10 5x90 7x30"}, 2),
    ("queues/Evictions an hour", {EVICTED: "5x40 _x30 5x60"}, 0),  # after a gap in the scrapes
    (
        "queues/Wait of nine in ten",
        {f'{WAITED}{{le="{le}"}}': f"_x100 {n}x30" for le, n in ((40, 0), (80, 1), ("+Inf", 1))},
        76,
    ),
]


@pytest.mark.parametrize(("panel", "given", "total"), PANELS)
def test_a_panel_shows_the_right_number(promtool, panel, given, total):
    board, title = panel.split("/")
    (found,) = (own for own in dashboards()[board]["panels"] if own["title"] == title)
    query = f"round(sum({found['targets'][0]['expr']}), 0.25)"
    assert failures(promtool, given, 120, query, total) == ""


def test_every_rule_and_panel_is_valid(promtool):
    panels = [{"record": f"panel{n}", "expr": query} for n, query in enumerate(panel_queries())]
    assert (
        promtool("check", "rules", "rules", "p", p={"groups": [{"name": "p", "rules": panels}]})
        == ""
    )


def test_the_node_exporter_emits_what_is_used_from_a_real_hosts_counters(tmp_path):
    with tarfile.open(reference("sysfs-infiniband/h100-9hca.tar.gz")) as archive:
        archive.extractall(tmp_path / "capture", filter="data")
    (tmp_path / "class").mkdir()
    (tmp_path / "class/infiniband").symlink_to(next(tmp_path.rglob("mlx5_0")).parent)
    script = (
        'ip link set lo up; "$0" --path.sysfs="$1" --web.listen-address=127.0.0.1:9100 '
        "--collector.disable-defaults --collector.infiniband --collector.filesystem & "
        "curl -s --noproxy '*' --retry 20 --retry-connrefused --retry-delay 1 127.0.0.1:9100/metrics"
    )
    exporter = go_program("node_exporter", print) / "node_exporter"
    command = ["unshare", "--net", "--pid", "--fork", "sh", "-c", script, exporter, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert used("node") - emitted(done.stdout) == set(), done.stderr
