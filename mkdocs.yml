site_name: Rackwright
site_description: Infrastructure as code for GPU training clusters
site_dir: build/manual
use_directory_urls: false  # so that the built manual opens from a folder, without a server
hooks: [docs/mkdocs_hooks.py]
exclude_docs: |
  *.py
  __pycache__/
not_in_nav: |
  roles/

theme:
  name: material
  font: false  # the default loads fonts from Google
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start:
      - index.md
      - quick-start.md
      - tutorial.md
      - concepts.md
      - glossary.md
  - Guides:
      - Design:
          - guides/design-a-cluster.md
          - guides/order-a-cluster.md
          - guides/storage-and-tenants.md
          - guides/write-a-design-rule.md
      - Operate:
          - guides/bring-up-a-cluster.md
          - guides/recover-from-a-failed-up.md
          - new-rack.md
          - guides/upgrade-a-driver.md
          - guides/replace-a-node.md
          - guides/find-a-slow-node.md
      - Use:
          - guides/run-a-job.md
      - troubleshooting.md
  - Topics:
      - Design:
          - spec.md
          - lock.md
          - design.md
          - rules.md
          - existing-clusters.md
          - adopted-clusters.md
      - Networks:
          - fabric.md
          - cabling.md
          - switch-push.md
          - switch-settings.md
          - switch-systems.md
      - Nodes:
          - network-boot.md
          - bmcs.md
          - bringup.md
          - nics.md
          - drivers.md
          - kubernetes.md
      - Platform and storage:
          - platform.md
          - workloads.md
          - monitoring.md
          - storage.md
          - central-store.md
          - metadata.md
          - cache-group.md
          - tls.md
      - Operations:
          - cold-start.md
          - pulumi.md
          - conformance.md
          - platform-checks.md
          - ci.md
          - health.md
          - recovery.md
          - removing.md
          - air-gapped.md
          - lab.md
  - Reference:
      - reference/spec.md
      - reference/jobs.md
      - reference/commands.md
      - reference/rules.md
      - reference/checks.md
      - reference/api.md
      - limits.md
      - verification.md
      - benchmarks.md
  - Contributing:
      - contributing/index.md
      - architecture.md
      - contributing/vendor.md
      - contributing/component.md
      - contributing/storage-kind.md
      - contributing/topology.md
      - contributing/scheduler.md
      - contributing/switch-system.md
      - contributing/design-rule.md
      - contributing/node-check.md
      - contributing/node-setting.md
      - contributing/manual.md
