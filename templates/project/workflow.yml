# Set the variable RACKWRIGHT to what pip should install, such as git+https://HOST/rackwright@TAG.
name: fleet
"on":
  pull_request:
  schedule: [{cron: "17 3 * * *"}]
permissions: {contents: read}
env:
  RACKWRIGHT: ${{ vars.RACKWRIGHT }}
jobs:
  design:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: python3 -m venv .venv && .venv/bin/pip install "$RACKWRIGHT"
      - run: .venv/bin/rackwright plan fleet.yaml --check
      - run: .venv/bin/rackwright check fleet.yaml
  conformance:
    if: github.event_name == 'schedule'
    runs-on: self-hosted  # one that can log in to the nodes
    steps:
      - uses: actions/checkout@v4
      - run: python3 -m venv .venv && .venv/bin/pip install "$RACKWRIGHT"
      - run: .venv/bin/rackwright verify fleet.yaml --junit conformance.xml
