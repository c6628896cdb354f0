"""Rackwright 0.1, from this repository's history."""

import io
import subprocess
import tarfile

import yaml

from rackwright.core import assets
from rackwright.plan.overrides import merged

from lab_support import SPEC, lab_overlay, lab_spec
from support import skip_unless_ci

COMMIT = "d0c028f"


def unpack_release(folder):
    git = ["git", "-C", assets.root(), "archive", COMMIT]
    done = subprocess.run(git, capture_output=True, check=False)
    if done.returncode:
        skip_unless_ci(f"this checkout's history does not reach back to {COMMIT}")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return folder


def released_spec(source):
    spec = merged(yaml.safe_load((source / SPEC).read_text()), lab_overlay("takeover"))
    return yaml.safe_dump(spec, sort_keys=False)


def upgraded_spec(text):
    """With the edits that the changelog asks for, and the lab's image of the new database."""
    spec = yaml.safe_load(text)
    cluster = spec["clusters"]["lab"]
    spec["recovery"] = lab_spec()[0]["recovery"]
    cluster["storage"]["scratch"]["quotas"] = False
    cluster["platform"]["images"]["tools"]["postgres"] = "lab.invalid/store/postgres:15"
    return yaml.safe_dump(spec, sort_keys=False)
