# The hooks run in the project's own environment, so they use the same versions as CI.
repos:
  - repo: local
    hooks:
      - {id: ruff, name: ruff, entry: scripts/run ruff check --fix --force-exclude, language: system, types: [python]}
      - {id: format, name: format, entry: scripts/run ruff format --force-exclude, language: system, types: [python]}
      - {id: layers, name: layers, entry: scripts/run lint-imports, language: system, types: [python], pass_filenames: false}
      - {id: modules, name: modules, entry: npm run --silent check, language: system, files: 'static/.+/', pass_filenames: false}
