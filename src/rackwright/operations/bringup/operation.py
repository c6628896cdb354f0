"""Bring-up as an operation of its own, outside `up`."""

from dataclasses import replace

from rackwright.core.errors import BadInputError, StepFailedError, choices
from rackwright.core.operation import Operation
from rackwright.core.progress import Progress
from rackwright.operations.bringup import rollout
from rackwright.operations.bringup.rollout import BringupResult, Permissions, Scope
from rackwright.operations.recovery.saving import (
    describe_copies,
    save_after_failure,
    save_with_backups,
    secret_files,
)
from rackwright.project import Project, Selection
from rackwright.render.roles import ROLES


def bringup(
    project: Project,
    selection: Selection,
    permissions: Permissions,
    scope: Scope,
    *,
    dry_run: bool = False,
) -> Operation[BringupResult]:
    """Return the operation that runs the roles. A node that fails is in its result.

    If the run makes an authority's key or a kubeconfig, the state folder is then copied.
    """
    scope = replace(scope, roles=choices("--roles", scope.roles, list(ROLES)))
    if scope.upgrade and not permissions.reboot:
        raise BadInputError.of("--upgrade-os", "drains and reboots nodes", "add --allow-reboot")
    if scope.upgrade and scope.roles:
        raise BadInputError.of("--upgrade-os", "a new kernel needs every role", "remove --roles")

    def work(progress: Progress) -> BringupResult:
        plan = project.reachable_plan(selection)
        if not dry_run and project.record_stated_versions(plan):
            progress(f"Recorded the spec's versions in {project.lock_path}.")
        clusters, nodes = selection.clusters(plan), selection.nodes(plan)
        before = secret_files(project, plan, clusters)

        def has_new_secrets() -> bool:
            return bool(secret_files(project, plan, clusters) - before)

        try:
            result = rollout.bring_up(
                project, plan, nodes, progress, permissions, scope, dry_run=dry_run
            )
        except StepFailedError:
            if has_new_secrets():
                save_after_failure(project, plan, progress)
            raise
        if has_new_secrets() and result.failed:
            save_after_failure(project, plan, progress)
        elif has_new_secrets():
            try:
                progress(describe_copies(save_with_backups(project, plan, clusters, progress)))
            except StepFailedError as error:
                result.backup_error = str(error)
        return result

    return Operation(work)
