site_name: netsim
use_directory_urls: false  # so that the site opens from a folder, without a server
theme: {name: readthedocs, highlightjs: false}
markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true}
hooks: [docs/hooks.py]
exclude_docs: "*.py"
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
nav:
  - index.md
  - First steps: [first-run.md, scenarios.md, policies.md]
  - How to:
      - traffic.md
      - real-conditions.md
      - forecasters.md
      - 5g.md
      - 5g-network.md
      - 3gpp.md
      - controllers.md
      - your-data.md
      - learned-planners.md
      - reinforcement-learning.md
      - uplink.md
      - cell-pairs.md
      - edge-learning.md
      - feedback-and-labels.md
      - sweeps.md
      - tuning.md
      - bench.md
      - figures.md
      - explaining.md
  - Reference:
      - reference.md
      - api.md
      - plug-ins.md
      - environments.md
      - model.md
      - nr-model.md
      - uplink-model.md
      - file-formats.md
      - results.md
      - running.md
      - architecture.md
  - Results: [comparisons.md, benchmarks.md, pra-paper.md, lcpa-paper.md]
