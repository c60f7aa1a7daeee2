# The manual as a site: `pip install ".[docs]"`, then `mkdocs serve` or `mkdocs build`.
site_name: hiplet
site_dir: build/site
strict: true
use_directory_urls: false # so that the built folder can be read with no server
watch: [README.md, CONTRIBUTING.md, python/hiplet]
hooks: [docs/site/tree.py]

# Paths are from the repository's root. A page of docs/ that is not listed appears under "More".
nav:
  - Start:
      - Overview: README.md
      - docs/moving.md
  - Parts:
      - docs/stencil.md
      - docs/simulations.md
      - docs/gradients.md
      - Sort and search: docs/cdf.md
      - docs/graph.md
      - docs/sampling.md
      - docs/random.md
      - docs/fs.md
  - Going further:
      - docs/kernels.md
      - docs/queued.md
      - docs/c.md
      - docs/mpi.md
  - Reference:
      - docs/reference.md
      - docs/cli.md
      - docs/formats.md
      - docs/benchmarks.md
      - docs/troubleshooting.md
  - Inside:
      - docs/architecture.md
      - docs/amd.md
      - CONTRIBUTING.md

validation:
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false
extra_css: [docs/site/style.css]

markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } } # as GitHub's

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: null
            extensions: [docs/site/members.py]
            filters: ["!^_", "^__(call|getitem)__$"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            line_length: 80
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_heading: true
            show_source: false
