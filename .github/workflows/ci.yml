name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 60
    steps:
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE" && .ci/run
  cuda: # compiles and links; there is no GPU to run it
    strategy:
      fail-fast: false
      matrix:
        include:
          - { toolkit: "12.0", architecture: "90" }
          - { toolkit: "13.0", architecture: "120" }
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: PATH=$PATH:$CONDA/bin CUDAARCHS=${{ matrix.architecture }} make cuda-builds CUDA_VERSIONS=${{ matrix.toolkit }}
