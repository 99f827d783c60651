site_name: ibjax
theme:
  font: false
nav:
  - Start: index.md
  - Installing: install.md
  - The bottleneck:
      - solver.md
      - results.md
      - curve.md
      - checking.md
      - search.md
      - scale.md
      - gradients.md
      - relatives.md
      - from-embo-and-dit.md
  - Learning:
      - samples.md
      - learning.md
      - columns.md
      - entropy.md
      - graphs.md
      - language.md
  - Coding:
      - compression.md
      - pictures.md
      - channels.md
  - command-line.md
  - Measured:
      - speed.md
      - accuracy.md
      - methods.md
  - reference.md
  - architecture.md
validation:
  anchors: warn
markdown_extensions:
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            separate_signature: true
            show_signature_annotations: true
            members_order: source
            inherited_members: true
