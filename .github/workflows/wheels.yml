name: Wheels
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  wheel:
    strategy:
      matrix:
        python: [cp310, cp311, cp312] # the last serves 3.12 and later
    runs-on: ubuntu-24.04
    container: quay.io/pypa/manylinux_2_28_x86_64
    timeout-minutes: 120
    env:
      CUDA_HOME: /usr/local/cuda-12.8
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE" && scripts/manylinux-setup.sh
      - run: make wheel PYTHON=/opt/python/${{ matrix.python }}-${{ matrix.python }}/bin/python
      - uses: actions/upload-artifact@v4
        with:
          name: kmbench-${{ matrix.python }}
          path: build/wheel/dist
  sdist:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v4
        with:
          name: kmbench-sdist
          path: dist
