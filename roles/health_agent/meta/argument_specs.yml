---
argument_specs:
  main:
    short_description: The agent that checks the node continuously
    options:
      health_agent_state:
        type: dict
        description: The desired state that the agent compares the node with.
      health_agent_python:
        type: str
        description: Python 3.10 or newer.
