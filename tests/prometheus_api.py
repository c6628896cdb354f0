"""Asks a running Prometheus what a dashboard or an operator would."""

import json
import re
import subprocess

from rackwright.render.monitoring import dashboards

from lab_support import eventually

PANELS = {
    (board, panel["title"]): panel["targets"][0]
    for board, content in dashboards().items()
    for panel in content["panels"]
}


class Prometheus:
    def __init__(self, address, enter=list):
        """`enter` turns a command into one that runs in Prometheus's network."""
        self._address, self._enter, self.asked = address, enter, set()

    def get(self, path, **parameters):
        words = ["curl", "-sSG", "-m60", "--noproxy", "*", f"http://{self._address}/api/v1/{path}"]
        for name, value in parameters.items():
            words += ["--data-urlencode", f"{name}={value}"]
        done = subprocess.run(self._enter(words), capture_output=True, text=True, check=False)
        assert done.stdout.startswith('{"status":"success"'), done.stdout + done.stderr
        return json.loads(done.stdout)["data"]

    def query(self, text):
        return [
            (s["metric"], float(s["value"][1])) for s in self.get("query", query=text)["result"]
        ]

    def targets(self):
        return self.get("targets", state="active")["activeTargets"]

    def panel(self, board, title):
        """Each line's value by its legend, which no two lines may share."""
        target = PANELS[board, title]
        self.asked.add((board, title))
        legend = target.get("legendFormat", "{{namespace}}")
        found = self.query(target["expr"].replace("$__range", "1d"))
        lines = {
            re.sub(r"{{(\w+)}}", lambda m, own=labels: own[m[1]], legend): value
            for labels, value in found
        }
        assert len(lines) == len(found), found
        return lines

    def shows(self, board, title, expected, seconds=120, *, among_others=False):
        """It takes a scrape, and then an evaluation of the rules."""

        def shown():
            lines = self.panel(board, title)
            return {key: lines.get(key) for key in expected} if among_others else lines

        eventually(lambda: shown() == expected, seconds)
        assert shown() == expected, title
