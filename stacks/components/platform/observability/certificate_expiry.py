"""Tells the operator when a stack's certificates are close to their end."""

from datetime import datetime

from rackwright.plan.platform.components import namespace_of

from ...certificates import authority
from ...objects import Declarer, Manifest
from .monitors import monitor

_DAYS = {"warning": 90, "critical": 14}


def expiry_rules(stack: str, expires: datetime) -> list[Manifest]:
    """Return the alerts that fire 90 and 14 days before the certificates expire."""
    summary = (
        f"The certificates of {stack} end on {expires:%Y-%m-%d}. Run 'rackwright up', after "
        "renewing the site's authority if the spec names one"
    )
    return [
        {
            "alert": "CertificatesExpiring",
            "expr": f"vector({expires.timestamp():.0f} - time()) < {days} * 86400",
            "labels": {"severity": severity, "stack": stack},
            "annotations": {"summary": summary},
        }
        for severity, days in _DAYS.items()
    ]


def declare_expiry_alert(declarer: Declarer, stack: str) -> None:
    """Declare the alert for the end of a stack's certificates.

    The date is part of the rule, so the update that renews them also ends the alert.
    """
    if declarer.has("monitoring"):
        name, namespace = f"certificates-{stack}", namespace_of(declarer.plan, "monitoring")
        groups = [{"name": name, "rules": expiry_rules(stack, authority(declarer).expires)}]
        wanted = monitor("PrometheusRule", name, namespace, {"groups": groups})
        declarer.add(wanted, declarer.releases.get("monitoring"))
