site_name: fastml
site_description: Classical machine learning with scikit-learn's interface and exact answers, on compiled vector kernels
site_dir: build/site
use_directory_urls: false # so that the site opens from the disk, without a server
exclude_docs: |
  /tools/*.py
  __pycache__/

# docs/tools/hooks.py adds index.md, which is the README, and the pages below api.md and examples.md.
nav:
  - Start:
      - Home: index.md
      - tour.md
      - migrating.md
      - choosing.md
      - examples.md
  - Estimators:
      - Classify and predict:
          - neighbors.md
          - linear.md
          - lasso.md
          - gradient-descent.md
          - svm.md
          - naive-bayes.md
          - trees.md
          - forests.md
          - boosting.md
          - choosing-trees.md
      - Cluster:
          - kmeans.md
          - dbscan.md
          - spectral.md
          - agglomerative.md
          - mixtures.md
      - Transform:
          - preprocessing.md
          - decomposition.md
          - text.md
  - Tasks:
      - workflow.md
      - plots.md
      - input.md
      - large-data.md
      - saving.md
      - accelerator.md
      - settings.md
  - Background:
      - speed.md
      - scikit-learn.md
      - algorithms.md
      - exactness.md
      - architecture.md
      - development.md
  - API:
      - api.md

not_in_nav: /examples/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # the system's fonts, so that a page fetches nothing
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight, toc.follow]
extra_css: [tools/site.css]

markdown_extensions:
  - def_list
  - pymdownx.highlight:
      pygments_lang_class: true
  - pymdownx.superfences
  - toc:
      permalink: true

hooks: [docs/tools/hooks.py]

plugins:
  - search:
      separator: '[\s\-.,:()`]+'
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            allow_inspection: false # the sources are only read, so no kernel need be compiled
            docstring_style: null # the extension has made Markdown of them
            extensions: [docs/tools/docstrings.py]
            inherited_members: true
            line_length: 100
            members_order: alphabetical
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_overloads: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
