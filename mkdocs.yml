site_name: bugs2x
site_description: A compiler from BUGS and JAGS to Stan and PyMC
strict: true
use_directory_urls: false # so that the site also works from a disk
hooks: [docs/site_hook.py]
watch: [README.md, CONTRIBUTING.md, bugs2x, examples]

theme:
  name: mkdocs
  navigation_depth: 3
  highlightjs: false # or each page would fetch it from elsewhere

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - tables
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            show_if_no_docstring: true
            show_signature_annotations: true
            separate_signature: true
            members_order: source
            filters: ["!^_"]

nav:
  - Home: README.md
  - docs/install.md
  - Using it:
      - docs/guide.md
      - docs/inputs.md
      - docs/results.md
      - docs/compare.md
      - docs/explain.md
      - docs/batch.md
      - docs/python.md
      - docs/r.md
  - How it works:
      - docs/discrete.md
      - docs/speed.md
      - docs/dialects.md
      - docs/engines.md
  - Reference:
      - docs/commands.md
      - docs/api.md
      - docs/reference.md
      - docs/limits.md
  - Examples:
      - examples/README.md
      - examples/coins/README.md
      - examples/normal/README.md
      - examples/prediction/README.md
      - examples/seeds/README.md
  - Developing:
      - CONTRIBUTING.md
      - docs/adding-a-distribution.md
      - docs/testing.md
      - CHANGELOG.md
