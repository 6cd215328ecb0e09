site_name: ctl-lightning
site_description: Text classifiers that keep working when the shortcuts in their training data stop holding.
strict: true
use_directory_urls: false
exclude_docs: "*.py"
hooks: [docs/hooks.py]
validation: {anchors: warn, omitted_files: warn, unrecognized_links: warn}
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
extra_css: [style.css]
markdown_extensions: [tables, pymdownx.superfences, {toc: {permalink: true}}]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options: {show_root_heading: true, show_source: false, merge_init_into_class: true, heading_level: 3, docstring_options: {warnings: false}}
nav:
  - Start:
      - Overview: index.md
      - Tutorial: tutorial.md
  - How to:
      - Read your files: files.md
      - Read long texts: long-texts.md
      - Give a text several labels: several-labels.md
      - Find shortcuts: audit.md
      - Train past shortcuts: deconfound.md
      - Treat words alike: invariances.md
      - Train on counterfactuals: counterfactuals.md
      - Ship a moderation model: moderation.md
      - Label new texts: predict.md
      - Export a model: export.md
      - After shipping: after-shipping.md
      - Work in Python: python.md
      - Configure, resume and scale: runs.md
      - Run a study: study.md
      - Add a method: plugins.md
  - Reference:
      - commands.md
      - api.md
      - defaults.md
      - methods.md
      - data.md
      - glossary.md
      - architecture.md
  - Results:
      - Real shortcuts: natural.md
      - Adapting and monitoring: shipping.md
      - Methods compared: results.md
      - strength.md
      - safety.md
      - The CTL paper: paper.md
      - The grammar: grammar.md
      - speed.md
      - Corpora: corpora.md
