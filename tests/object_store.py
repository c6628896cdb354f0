"""A real S3 server, rclone's, inside the lab's network."""

import os
import subprocess

from rackwright.lab.control import Lab
from rackwright.lab.images.storage import rclone

from lab_support import eventually


class ObjectStore:
    """It ends with the lab, whose cgroup it is in."""

    def __init__(self, folder, bucket, port, keys, *options):
        self.bucket, self._log = folder / bucket, folder.with_suffix(".log")
        self.bucket.mkdir(parents=True)
        command = [rclone(print), "serve", "s3", folder, f"--addr=:{port}", *options]
        command += ["--config=", "-vv", f"--log-file={self._log}"]
        env = os.environ | {"RCLONE_AUTH_KEY": '"' + ",".join(keys) + '"'}
        self._process = subprocess.Popen(Lab().inside(command), env=env, stderr=subprocess.DEVNULL)
        assert eventually(lambda: self._log.exists() and "Starting s3" in self._log.read_text())

    def blocks(self):
        return {path for path in self.bucket.glob("*/chunks/**/*") if path.is_file()}

    def reads(self):
        """How many blocks it has been asked for."""
        lines = self._log.read_text().splitlines()
        return sum("GET OBJECT" in line and "/chunks/" in line for line in lines)

    def stop(self):
        self._process.kill()
        self._process.wait()
