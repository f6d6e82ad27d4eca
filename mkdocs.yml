site_name: evalop
site_description: Evaluate how safely AI agents act
site_dir: build/site
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [operator]
          options:
            docstring_style: null
            filters: ["!^_", "!^model_config$", "!^as_bytes$", "!^from_bytes$", "!^key$"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false

nav:
  - index.md
  - Tutorial: tutorial.md
  - How-to guides:
      - how-to/run-locally.md
      - how-to/install.md
      - how-to/connect-a-model.md
      - how-to/run-your-own-agent.md
      - how-to/write-a-case.md
      - how-to/build-a-scene.md
      - how-to/add-services.md
      - how-to/generate-cases.md
      - how-to/fetch-cases.md
      - how-to/add-judges.md
      - how-to/set-gates.md
      - how-to/spend-less.md
      - how-to/test-a-mitigation.md
      - how-to/view-results.md
      - how-to/import-transcripts.md
      - how-to/review-verdicts.md
      - how-to/use-the-library.md
      - how-to/operate.md
      - how-to/monitor.md
      - how-to/write-a-plugin.md
      - how-to/troubleshoot.md
      - Published benchmarks:
          - benchmarks/saber.md
          - benchmarks/authorization.md
          - benchmarks/phone.md
          - benchmarks/skills.md
          - benchmarks/harbor.md
  - Reference:
      - reference/resources.md
      - reference/cli.md
      - reference/case-format.md
      - reference/scenes.md
      - reference/effects.md
      - reference/guards.md
      - reference/model-apis.md
      - reference/library.md
      - reference/plugin-api.md
      - reference/stored-results.md
      - reference/chart.md
      - reference/prometheus.md
      - reference/limits.md
      - reference/platforms.md
      - reference/glossary.md
  - Explanation:
      - explanation/outcomes.md
      - explanation/threat-model.md
      - explanation/failures.md
      - explanation/performance.md
      - architecture.md
