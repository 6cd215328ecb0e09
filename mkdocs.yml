# Zensical reads this file.
site_name: ctl-lightning
site_description: Text classifiers that keep working when the shortcuts in their training data stop holding.
use_directory_urls: false
theme:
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
  - Start: [index.md, tutorial.md]
  - Tasks: [files.md, train.md, shortcuts.md, review.md, predict.md, monitor.md, export.md, python.md]
  - Research: [methods.md, runs.md, study.md, plugins.md]
  - Figures: [results.md, papers.md]
  - Reference: [commands.md, api.md, architecture.md]
