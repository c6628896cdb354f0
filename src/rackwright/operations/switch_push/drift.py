"""How one switch differs from the plan, or from one of its earlier configurations."""

from dataclasses import dataclass, replace

from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.nos import Shell, System, system_for
from rackwright.render.nos.masking import mask
from rackwright.render.nos.secrets import hide
from rackwright.render.nos.timed import TimedChange


@dataclass(frozen=True)
class Drift:
    state: SwitchState
    shell: Shell
    diff: str = ""
    error: str | None = None
    earlier: str | None = None
    """The kept configuration that it is compared with, in place of the plan."""

    @property
    def system(self) -> System:
        return system_for(self.state.nos)

    def read(self) -> "Drift":
        """Return this drift with the switch's diff, or with the error that prevented one.

        The switch is compared with the configuration for the release that it really runs.
        """
        try:
            state = replace(self.state, nos_version=self.system.version(self.shell))
            self.require_settled()
            current = replace(self, state=state)
            return replace(current, diff=self.masked(current.compare()))
        except (StepFailedError, BadInputError) as error:
            return self.failed(error)

    def failed(self, error: Exception) -> "Drift":
        """Return this drift with an error, which is masked and starts with the switch's name."""
        name, text = self.state.name, self.masked(str(error))
        return replace(self, error=text if text.startswith(name) else f"{name}: {text}")

    def require_settled(self) -> None:
        """Raise `StepFailedError` if the switch has a change that is not confirmed yet."""
        # What it runs now may be gone in a minute, so it would be wrong to report no drift.
        if self.system.pending(self.shell):
            raise StepFailedError("an unconfirmed change is live; wait until it has rolled back")

    def compare(self) -> str:
        """Return the switch's diff from the plan or the kept configuration, not yet masked."""
        if self.earlier:
            return self.system.history.diff(self.earlier, self.shell)
        return self.system.diff(self.state, self.shell)

    def stage(self) -> TimedChange:
        """Prepare the change on the switch, and return it ready to be started."""
        if self.earlier:
            return self.system.history.stage(self.earlier, self.shell)
        return self.system.stage(self.state, self.shell)

    def masked(self, text: str) -> str:
        """Mask the secrets in a text. Every diff and error passes here before it is shown."""
        return mask(hide(text, self.state))
