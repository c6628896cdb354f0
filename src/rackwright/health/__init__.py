"""The node agent and the fencing controller.

They run on a node's or a stock image's own Python, 3.10 or newer, so they and all that they import
use the standard library alone. `shipping` and `status` are the operator's side.
"""
