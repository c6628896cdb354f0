"""Looks for everything that a run's stacks and nodes will fetch, and names all that is missing."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from rackwright.core.errors import StepFailedError
from rackwright.core.progress import Progress, counted
from rackwright.operations.sources import charts, images
from rackwright.operations.sources.declared import Declared, Release, declared
from rackwright.operations.sources.registries import Registries
from rackwright.plan import ClusterPlan, Plan
from rackwright.policies.pack.rendered import violations
from rackwright.project import Project
from rackwright.runners.tools.cache import ToolUnavailableError
from rackwright.runners.tools.helm import find_helm

_REVIEWED = "RACKWRIGHT_CHARTS_REVIEWED"
_PROGRAMS, _REQUESTS = 4, 16
"""How many programs, and how many requests to registries, run at once."""


@dataclass
class Review:
    missing: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    """What does not render, or breaks a policy."""
    unknown: list[str] = field(default_factory=list)
    uses: dict[str, set[images.Use]] = field(default_factory=lambda: defaultdict(set))
    """The images that will be pulled, by cluster."""

    def require_sound(self, warn: Callable[[str], None], *, dry_run: bool) -> None:
        """Pass the warnings to `warn`, and raise `StepFailedError` if there is a fault.

        In a dry run, what is missing only warns, since the site may not have its mirrors yet.
        """
        for text in dict.fromkeys((*self.unknown, *(self.missing if dry_run else ()))):
            warn(text)
        if faults := list(dict.fromkeys((*(() if dry_run else self.missing), *self.refused))):
            heading = f"Nothing was changed, because of {counted(len(faults), 'fault')}:"
            raise StepFailedError("\n  ".join([heading, *faults]))


def review_stacks(
    project: Project, plan: Plan, stacks: Sequence[str], progress: Progress
) -> Review:
    """Fetch and render each chart, hold it to the policies, and note the images that are named."""
    review = Review()
    with ThreadPoolExecutor(_PROGRAMS) as pool, tempfile.TemporaryDirectory() as folder:
        by_stack = dict(zip(stacks, pool.map(lambda n: declared(project, n), stacks), strict=True))
        for name, stack in by_stack.items():
            cluster = plan.home_of(name)
            review.uses[cluster.name].update(images.of_stack(cluster, stack.objects))
        sources = {release.source: release for s in by_stack.values() for release in s.releases}
        if not sources:
            return review
        try:
            helm = find_helm(progress)
        except ToolUnavailableError as error:
            review.missing.append(f"the charts are checked with helm; put it on PATH ({error})")
            return review
        fetched = {
            source: pool.submit(charts.fetch, helm, release, Path(folder))
            for source, release in sources.items()
        }

        def judge(cluster: ClusterPlan, stack: Declared, release: Release) -> Review:
            part, at = Review(), f"{cluster.name}: {release.component}"
            try:
                chart = fetched[release.source].result()
                version = cluster.spec.software.kubernetes.version
                objects = charts.render(helm, release, chart, version, stack.secrets)
            except charts.ChartMissingError as error:
                return Review(missing=[str(error)])
            except StepFailedError as error:
                return Review(refused=[f"{at}: {error}"])
            part.refused = [
                f"{at}: {violation}" for violation in violations(objects, stack.secrets)
            ]
            part.uses[cluster.name].update(images.of_chart(cluster, objects, release.component))
            return part

        work = [
            (plan.home_of(n), s, release) for n, s in by_stack.items() for release in s.releases
        ]
        for part in pool.map(lambda task: judge(*task), work):
            review.missing += part.missing
            review.refused += part.refused
            for name, uses in part.uses.items():
                review.uses[name] |= uses
    return review


def review_images(plan: Plan, review: Review, built: Iterable[ClusterPlan]) -> None:
    """Add the images that are missing. `built` are the clusters whose nodes are brought up."""
    for cluster in built:
        review.uses[cluster.name].update(images.of_kubernetes(cluster))
    work = [(plan.clusters[n], use) for n, uses in review.uses.items() for use in sorted(uses)]
    registries = Registries()
    with ThreadPoolExecutor(_REQUESTS) as pool:
        answers = list(pool.map(lambda task: images.look_up(task[0], task[1], registries), work))
    missing, unknown = defaultdict[tuple[str, str], set[str]](set), defaultdict[str, set[str]](set)
    for (_, use), answer in zip(work, answers, strict=True):
        if answer.status == "missing":
            missing[use.image, answer.reason].add(use.user)
        elif answer.status == "unknown":
            unknown[answer.reason].add(use.image)
    for (image, reason), users in missing.items():
        review.missing.append(f"the image {image} {reason} (for {', '.join(sorted(users)[:3])})")
    for reason, names in unknown.items():
        review.unknown.append(f"{counted(len(names), 'image')} not checked: {reason}")


@contextmanager
def reviewed() -> Iterator[None]:
    """Mark the stacks as reviewed while the block runs, so that their programs do not repeat it."""
    os.environ[_REVIEWED] = "1"
    try:
        yield
    finally:
        os.environ.pop(_REVIEWED, None)


def is_reviewed() -> bool:
    """Return whether `up` has already reviewed the stacks, in this process or a parent."""
    return _REVIEWED in os.environ
