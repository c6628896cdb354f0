"""Writes a role's files in one round trip, and takes away those that it no longer wants."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
import shutil
import stat
import tempfile
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.urls import open_url

DOCUMENTATION = """
module: managed_files
short_description: Keep a set of files as a role wants them
description:
  - The node remembers each owner's files. One that leaves the set is removed, or becomes again what
    it was before the owner first wrote it. A systemd unit is stopped first.
  - Not for secrets, since contents show in a diff.
options:
  owner:
    description: A name for the set.
    type: str
    required: true
  files:
    description:
      - By path, the text, or a mapping of C(mode) and either C(content) or C(url) and C(sha256).
      - Text that starts with C(#!) is made executable. A null value leaves the path out.
    type: dict
    required: true
  validate:
    description: A shell command. If it fails after a change, every file is put back.
    type: str
  apply:
    description: A shell command to run once after each change, even if a run was interrupted.
    type: str
  forget:
    description: With no files, also delete the node's record of the owner once that is done.
    type: bool
    default: false
"""

RECORDS = Path("/var/lib/rackwright/files")
UNIT = re.compile(r"/etc/systemd/system/[^/]+\.(service|timer)")


def digest_of(path: Path) -> str | None:
    """Return a file's SHA-256, or None if there is no such file."""
    if not path.is_file():
        return None
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


class Files:
    def __init__(self, module: AnsibleModule) -> None:
        self.module, self.owner = module, module.params["owner"]
        self.record = RECORDS / f"{self.owner}.json"
        self.before = json.loads(self.record.read_text()) if self.record.exists() else {}
        self.known: dict[str, dict[str, Any]] = self.before.get("files", {})
        self.wanted = {
            path: {"content": entry} if isinstance(entry, str) else entry
            for path, entry in module.params["files"].items()
            if entry is not None
        }

    def mode(self, path: str) -> int:
        """Return the mode that a file is to have. By default only a script is executable."""
        entry = self.wanted[path]
        return int(
            entry.get("mode") or ("755" if entry.get("content", "")[:2] == "#!" else "644"), 8
        )

    def digest(self, path: str) -> str | None:
        """Return the SHA-256 that a file is to have, or None for a download not yet made."""
        entry, known = self.wanted[path], self.known.get(path, {})
        if "content" in entry:
            return hashlib.sha256(entry["content"].encode()).hexdigest()
        return entry.get("sha256") or (
            known["sha256"] if known.get("url") == entry["url"] else None
        )

    def differs(self, path: str) -> bool:
        """Return whether a file is missing, or has another content or mode than it should."""
        current = digest_of(Path(path))
        same = current is not None and current == self.digest(path)
        return not same or stat.S_IMODE(os.stat(path).st_mode) != self.mode(path)

    def draft(self, path: str) -> Path:
        """Write or download a file's new content to a temporary file, and return its path."""
        entry = self.wanted[path]
        handle, name = tempfile.mkstemp(dir=self.module.tmpdir)
        with os.fdopen(handle, "wb") as file:
            if "content" in entry:
                file.write(entry["content"].encode())
                return Path(name)
            try:
                shutil.copyfileobj(open_url(entry["url"], timeout=60), file)
            except OSError as error:
                self.module.fail_json(msg=f"{entry['url']} could not be downloaded: {error}")
        if entry.get("sha256") not in (None, actual := digest_of(Path(name))):
            self.module.fail_json(
                msg=f"{entry['url']} has SHA-256 {actual}, not {entry['sha256']}."
            )
        return Path(name)

    def original(self, path: str) -> Path:
        """Return where the copy is kept of what a file held before we first wrote it."""
        return RECORDS / "originals" / path.lstrip("/")

    def copy_of(self, path: Path) -> Path | None:
        """Return a temporary copy of a file, or None if there is no such file."""
        if not path.is_file():
            return None
        return Path(shutil.copy2(path, tempfile.mkdtemp(dir=self.module.tmpdir)))

    def put(self, path: Path, source: Path | None, mode: int | None = None) -> None:
        """Move `source` into place atomically, or remove the file if `source` is None."""
        if source is None:
            path.unlink(missing_ok=True)
            return
        mode = stat.S_IMODE(source.stat().st_mode) if mode is None else mode
        new_folders = [folder for folder in path.parents if not folder.exists()]
        path.parent.mkdir(parents=True, exist_ok=True)
        self.module.atomic_move(str(source), str(path))
        path.chmod(mode)
        # A new folder would inherit its parent's SELinux label, and a file keep a wrong one.
        for labelled in (*new_folders, path):
            self.module.set_default_selinux_context(str(labelled), False)

    def write(self, path: Path, text: str) -> None:
        """Replace one of the module's own records, if its text differs."""
        if not path.exists() or path.read_text() != text:
            draft = Path(self.module.tmpdir, "record")
            draft.write_text(text)
            self.put(path, draft, 0o644)

    def save(self, files: dict[str, dict[str, Any]], applied: bool) -> None:
        """Record the owner's files, and whether the `apply` command has run for them."""
        self.write(self.record, json.dumps({"files": files, "applied": applied}))

    def shell(self, command: str | None) -> str | None:
        """Run a shell command, and return why it failed, if it did."""
        status, out, err = (
            self.module.run_command(["sh", "-ec", command]) if command else (0, "", "")
        )
        named = "" if "\n" in str(command) else f"{command}: "
        return f"{named}{(err or out).strip()}" if status else None

    def change(self, changed: list[str], dropped: list[str]) -> None:
        """Write the changed files and remove the dropped ones. Undo it all if `validate` fails."""
        drafts = {path: self.draft(path) for path in changed}  # a failed download changes nothing
        backups = {path: self.copy_of(Path(path)) for path in (*changed, *dropped)}
        for path in changed:
            if path not in self.known and backups[path] and not self.original(path).exists():
                self.put(self.original(path), self.copy_of(Path(path)))
        self.save({path: {"sha256": None} for path in changed} | self.known, applied=False)
        for path in changed:
            self.put(Path(path), drafts[path], self.mode(path))
        for path in dropped:
            if UNIT.fullmatch(path):  # a reload can cut containers off from their GPUs
                disable = ["systemctl", "--no-reload", "disable", "--now"]
                self.module.run_command([*disable, Path(path).name])
            self.put(Path(path), self.copy_of(self.original(path)))
        if failure := self.shell(self.module.params["validate"]):
            for path, backup in backups.items():
                self.put(Path(path), backup)
            self.save(self.known, self.before.get("applied", True))
            self.module.fail_json(msg=f"The files were put back. {failure}")
        for path in dropped:
            self.original(path).unlink(missing_ok=True)

    def finish(self, apply: bool) -> None:
        """Run the `apply` command if it is due, and record the files with their digests."""
        if apply and (failure := self.shell(self.module.params["apply"])):
            self.module.fail_json(msg=failure)
        files = {
            path: {"sha256": digest_of(Path(path)), "url": entry.get("url")}
            for path, entry in self.wanted.items()
        }
        sums = "".join(f"{entry['sha256']}  {path}\n" for path, entry in files.items())
        self.write(self.record.with_suffix(".sha256"), sums)
        self.save(files, applied=True)

    def difference(self, path: str) -> dict[str, str]:
        """Return a file's change in the form that Ansible's `--diff` shows."""
        entry = self.wanted.get(path, {"content": ""})
        if "content" not in entry:
            return {"prepared": f"download {entry['url']} to {path}\n"}
        before = Path(path).read_text(errors="replace") if Path(path).is_file() else ""
        return dict(before=before, after=entry["content"], before_header=path, after_header=path)  # noqa: C408


def main() -> None:
    """Run the module, which makes the owner's files match `files`."""
    module = AnsibleModule(
        argument_spec={
            "owner": {"type": "str", "required": True},
            "files": {"type": "dict", "required": True},
            "validate": {"type": "str"},
            "apply": {"type": "str"},
            "forget": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    os.umask(0o022)
    files = Files(module)
    changed = [path for path in files.wanted if files.differs(path)]
    dropped = [path for path in files.known if path not in files.wanted]
    apply = bool(changed or dropped) or not files.before.get("applied", True)
    diff = [files.difference(path) for path in (*changed, *dropped)] if module._diff else []
    if not module.check_mode:
        if changed or dropped:
            files.change(changed, dropped)
        files.finish(apply)
    if module.params["forget"] and not files.wanted:
        for path in (
            () if module.check_mode else (files.record.with_suffix(".sha256"), files.record)
        ):
            path.unlink()
        module.exit_json(changed=apply, paths=dropped, diff=diff, watch=[])
    watch = f"cat {files.record}"
    if files.wanted:
        sums, paths = files.record.with_suffix(".sha256"), shlex.join(files.wanted)
        watch += f" && sha256sum --check --quiet {sums} && stat -Lc %a {paths}"
    module.exit_json(changed=apply, paths=changed + dropped, diff=diff, watch=[watch])


if __name__ == "__main__":
    main()
