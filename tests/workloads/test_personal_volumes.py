"""What a workload gets of a volume that has personal folders."""

import pytest

from rackwright.core.errors import BadInputError, MultipleError
from rackwright.plan.platform.fitting import fit
from rackwright.plan.platform.profile import profiles
from rackwright.render.workloads import manifests
from rackwright.spec.workloads import DataProcessing, DevMachine, Inference, Training

from stores import BUCKET, ON_CENTRAL, user
from support import fleet, plan_of

BATCH = {"image": "a:1", "command": "x"}


def planned(**home):
    own = user(volumes={"home": ON_CENTRAL["home"] | home})
    return plan_of(fleet(own, central={"cluster": "a", "store": {"objects": BUCKET}})).clusters["a"]


def profile_of(login, **home):
    return profiles(planned(**home))["vision"].model_copy(update={"login": login})


def mounts(workload, login, **home):
    found, *_ = manifests("a", workload, profile_of(login, **home))
    listed = found["spec"]["template"]["spec"]["containers"][0]["volumeMounts"]
    return {m["mountPath"]: m.get("subPath") for m in listed if m["name"] == "volume-home"}


def test_a_job_gets_the_folder_of_whoever_submits_it_and_a_dev_machine_its_users():
    assert mounts(DataProcessing(**BATCH), "ann") == {"/mnt/home/users/ann": "users/ann"}
    assert mounts(DataProcessing(**BATCH), "bob") == {}
    both = dict.fromkeys(("/mnt/home/users/ann", "/home/ann"), "users/ann")
    assert mounts(DevMachine(image="a:1", user="ann"), None) == both
    assert fit(Training(**BATCH, launcher="mpi"), profile_of("ann")).volumes == ("data",)


@pytest.mark.parametrize(
    ("workload", "login", "said"),
    [
        (DataProcessing(**BATCH, volumes="home"), "bob", "none for bob"),
        (DevMachine(image="a:1", user="bob"), "ann", "none for bob"),
        (Training(**BATCH, launcher="mpi", volumes="home"), "ann", "can log in to an MPI job"),
    ],
)
def test_one_that_asks_for_a_folder_it_cannot_have_is_refused(workload, login, said):
    with pytest.raises(MultipleError) as refusal:
        fit(workload, profile_of(login))
    assert said in refusal.value.mistakes[0].message


def test_every_workload_gets_the_common_folders_and_no_others_personal_one():
    models = {"/mnt/home/models": "models"}
    service = Inference(image="a:1", model="/mnt/home/models/qwen", volumes="home")
    assert mounts(service, None, common="models") == models
    assert mounts(DataProcessing(**BATCH), "bob", common="models") == models
    own = {"/mnt/home/users/ann": "users/ann"}
    assert mounts(DataProcessing(**BATCH), "ann", common="models") == models | own
    mpi = fit(Training(**BATCH, launcher="mpi"), profile_of("ann", common="models"))
    assert (mpi.volumes, mpi.folders) == (("data", "home"), {})
    with pytest.raises(MultipleError, match="none for bob"):
        mounts(DevMachine(image="a:1", user="bob"), "bob", common="models")


@pytest.mark.parametrize(
    ("home", "said"),
    [
        ({"common": "users"}, "holds the personal folders"),
        *(({"common": name}, "a folder at the top") for name in ("users/ann", "..", ".trash")),
        ({"common": "models", "users": {}}, "every member has the whole volume"),
    ],
)
def test_a_common_folder_cannot_lead_to_a_personal_one(home, said):
    with pytest.raises(BadInputError, match=said):
        planned(**home)
