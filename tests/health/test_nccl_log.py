"""A log of nccl-tests is read whole, or proves nothing."""

import re

import pytest

from rackwright.agent.screening.nccl_log import judge, rows
from rackwright.lab.simulated import nccl_tests

from support import reference

HEADER = "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
PAIR = ("a", "b")


def log(hosts="aabb", groups="0000", gpus="0101"):
    devices = "".join(
        f"#  Rank {rank:2} Group  {group} Pid {70 + rank} on {host:>10} device  {gpu} "
        f"[0000:{gpu}b:00] NVIDIA H100 80GB HBM3\n"
        for rank, (host, group, gpu) in enumerate(zip(hosts, groups, gpus, strict=False))
    )
    return (
        "# nThread 1 nGpus 1 minBytes 8 maxBytes 8000 step: 2(factor) warmup iters: 5 iters: 20\n"
        f"#\n# Using devices\n{devices}#\n{HEADER}"
        "      8      2   float   sum    -1   20.1    0.00    0.00   0   20.3    0.00    0.00   0\n"
        "   4000   1000   float   sum    -1   15.5  250.00  375.00   0   15.5  250.00  375.00   0\n"
        "   8000   2000   float   sum    -1   30.1  256.67  385.00   0   30.1  256.67  385.00   0\n"
        "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 253.3\n#\n"
    )


def prefixed(prefix):
    return lambda text: re.sub(r"(?m)^(?=.)", prefix, text)


DEBUG = "a:70:70 [0] NCCL INFO Channel 00/0 : 3[3] -> 0[0] 1 2 3 4\n"
LAUNCHERS = {
    "mpirun --tag-output": prefixed("[1,0]<stdout>:"),
    "Open MPI 5": prefixed("[prterun-a-70@1,0]<stdout>: "),
    "mpirun --timestamp-output": prefixed("Tue Jan  6 03:04:05 2026<stdout>:"),
    "a tag for each write": lambda text: text.replace(" -1 ", " -1[1,0]<stdout>: "),
    "mpiexec -l": prefixed("[0] "),
    "srun --label": prefixed(" 0: "),
    "pdsh": prefixed("gpu-001: "),
    "kubectl logs": prefixed("[pod/test-0/main] 2026-01-06T03:04:05.123456789Z "),
    "colour": lambda text: prefixed("\x1b[1;32m")(text).replace("\n", "\x1b[0m\x1b[K\n"),
    "a terminal": lambda text: text.replace("\n", "\r\n"),
    "two terminals": lambda text: text.replace("\n", "\r\r\n"),
    "single spaces": lambda text: re.sub(" +", " ", text),
    "tabs": lambda text: re.sub("  +", "\t", text),
    "debug messages in rows": lambda text: text.replace(" -1 ", f" -1{DEBUG} "),
    "both": lambda text: prefixed("12: ")(text.replace(" -1 ", f" -1{DEBUG} ")),
}


@pytest.mark.parametrize("change", LAUNCHERS.values(), ids=LAUNCHERS)
def test_what_a_launcher_or_terminal_adds_changes_nothing(change):
    assert judge(change(log()), 0, PAIR).busbw == 380
    assert "separate tests" in judge(change(log("aa") + log("bb")), 0, PAIR).unread


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (log("aa"), "on 1 host, not 2"),
        (log("abc", gpus="000"), "on 3 hosts, not 2"),
        (log(groups="0011"), "on 1 host, not 2"),
        (log("aab"), "different numbers of ranks"),
        (log("aacc"), "ran on c"),
        (log(""), "list of ranks is missing"),
        (log().replace("Rank  1", "Rank  0"), "gaps or repeats"),
        (log()[log().index(HEADER) :], "list of ranks is missing"),
        (log().replace("385.00   0\n", "38\n5.00   0\n"), "8000 bytes is damaged"),
        (log().replace("385.00", "inf"), "8000 bytes is damaged"),
        ("8000 2000 float sum -1 9 200 380 0 9 200 380 0\n" * 2, "2 separate tests"),
        ("# Avg bus bandwidth : 300", "no nccl-tests results"),
    ],
)
def test_a_log_must_show_one_whole_test_of_the_group(text, said):
    assert said in judge(text, 0, PAIR, others={"a", "b", "c"}).unread


@pytest.mark.parametrize(
    "text", [log(groups="0101"), log(["localhost"] * 4), log(["pod-0", "pod-0", "pod-1", "pod-1"])]
)
def test_ranks_may_be_split_by_rail_and_hosts_may_have_other_names(text):
    assert judge(text, 0, PAIR).busbw == 380


def test_a_log_that_is_cut_anywhere_before_its_summary_is_not_read():
    text = log()
    assert all(judge(text[:end], 0, PAIR).unread for end in range(text.index(": 0 OK")))


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("-1 1e+05 200 380 0 9 200 390 0", "385 GB/s"),
        ("-1 n1:7:7 [0] NCCL INFO Ring 0\n 9 200 380 N/A 9 200 380 N/A", "380 GB/s"),
        ("-1 9 200 380 0 9 200 380 0 2026-01-02 03:04:05", "380 GB/s"),
        ("-1 9 200 380 0 9 200 380 16", "wrong results"),
    ],
)
def test_a_command_may_print_rows_alone(row, expected):
    for header in (HEADER, ""):
        result = judge(f"{header}8000 2000 float sum {row}", 0, PAIR)
        assert str(result) == expected
        assert result.failure or not result.lists_ranks


def test_the_columns_for_each_iteration_are_skipped():
    columns, results = "time algbw busbw #wrong i_min i_max i_p99 i_cv% ", "9 200 380 0 8 9 9 1.5 "
    text = f"# size count type redop root {columns * 2}\n8000 2000 float sum -1 {results * 2}"
    assert judge(text, 0, PAIR).busbw == 380


@pytest.mark.parametrize(
    ("name", "hosts"),
    [
        ("allgather-8xa100-old", 1),
        ("allreduce-2node-k80", 2),
        ("allreduce-8xa100-old", 1),
        ("alltoall-old", 1),
        ("reduce-old", 1),
    ],
)
def test_real_logs_are_judged_at_their_largest_sizes(name, hosts):
    text = reference(f"nccl-tests/{name}.log").read_text()
    table = [w for w in map(str.split, text.splitlines()) if len(w) > 10 and w[0].isdigit()]
    assert sum(row.is_whole for row in rows(text)) == len(table)
    for change in (str, LAUNCHERS["srun --label"], LAUNCHERS["kubectl logs"]):
        busbw = judge(change(text), 0, PAIR[:hosts]).busbw
        assert busbw == pytest.approx(float(table[-1][-2]), rel=0.05)
    assert judge(text, 0, PAIR[: 3 - hosts]).unread


def test_the_labs_stand_in_prints_a_whole_log(monkeypatch):
    devices = []
    for rank in range(4):
        monkeypatch.setattr("socket.gethostname", lambda rank=rank: f"screen-x-0-{rank // 2}")
        devices.append(nccl_tests.device_line(rank, rank % 2))
    assert judge(nccl_tests.log(devices, 2.4), 0, PAIR).busbw == 2.4
    assert judge(nccl_tests.log(devices[:2], 1.2), 0, PAIR[:1]).busbw == 1.2
