site_name: opponent-envs
site_dir: build/site
use_directory_urls: false  # So that it opens from the disk.
theme:
  name: readthedocs
  highlightjs: false
hooks: [docs/site.py]
exclude_docs: site.py
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions: [tables, pymdownx.superfences, {pymdownx.highlight: {noclasses: true}}]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            force_inspection: true  # The learners' signatures are made from their settings.
            docstring_style: sphinx
            docstring_options: {warnings: false}
            merge_init_into_class: true
            filters: ["!^_", "!^model_"]
            members_order: source
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - index.md
  - tutorial.md
  - Games:
      - environments.md
      - games/soccer.md
      - games/quizbowl.md
      - quizbowl-data.md
      - games/battle.md
      - games/goldminer.md
      - games/football.md
      - games/rps.md
      - games/poker.md
      - partial-observability.md
  - Agents:
      - playing.md
      - agents.md
      - sb3-policies.md
      - teams.md
      - opponent-models.md
      - benchmark.md
      - leagues.md
      - command-line.md
      - libraries.md
  - Your own:
      - extending.md
      - outside-games.md
      - new-game.md
  - Results:
      - results/leaderboard.md
      - results/first-tasks.md
      - results/rps.md
      - results/poker.md
      - results/soccer.md
      - results/quizbowl.md
      - results/teams.md
      - results/battle.md
      - results/goldminer.md
      - results/football.md
      - speed.md
  - Reference:
      - api/opponent_envs.md
      - api/agent_zoo.md
      - changelog.md
