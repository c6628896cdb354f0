"""The made-up component's release, and a setting in each tenant's namespace."""

from rackwright.stacks.components.objects import manifest


def declare(declarer):
    release = declarer.release("notebooks", {"image": declarer.tool("notebook")})
    hub = {"url": f"https://hub.{declarer.namespace('notebooks')}.svc"}
    for tenant in declarer.plan.spec.tenants:
        declarer.add(manifest("v1", "ConfigMap", "notebooks", tenant, data=hub), release)
