name: Wheels
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  wheels:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: pipx run 'cibuildwheel>=3,<4' --output-dir dist # its settings are in pyproject.toml
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v4
        with:
          name: kmbench-dist
          path: dist
