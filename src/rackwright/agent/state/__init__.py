"""The classes of a node's desired state. `plan.nodes.state` fills them in.

They are here, and not in the plan, so that the agent's checks get the very same objects.
"""
