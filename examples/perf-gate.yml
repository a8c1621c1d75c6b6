# Fails a pull request that makes your k-means slower, worse or wrong. Copy it to .github/workflows/ and fill in `env`.
# Both versions run in turns on one runner, so it needs no stored baseline and a noisy machine does little harm.
name: k-means performance
on: pull_request
permissions:
  contents: read
env:
  KMBENCH_REPOSITORY: OWNER/kmbench  # where you get kmbench from,
  KMBENCH_REF: main                  # best pinned to a commit
  BUILD_YOURS: make                  # these two run in each checkout of your project
  WORKER: ./my-kmeans-worker         # any command that speaks kmbench's docs/protocol.md
  EXPERIMENT: gate                   # a built-in name, or a file of yours such as new/cases.json
jobs:
  compare:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          path: new
      - uses: actions/checkout@v4
        with:
          path: old
          ref: ${{ github.event.pull_request.base.sha }}
      - uses: actions/checkout@v4
        with:
          path: kmbench
          repository: ${{ env.KMBENCH_REPOSITORY }}
          ref: ${{ env.KMBENCH_REF }}
      - name: Build
        run: |
          KMBENCH_ASSUME_YES=1 make -C kmbench CMAKE_FLAGS=-DKMBENCH_CUDA=OFF
          for side in old new; do (cd "$side" && bash -ec "$BUILD_YOURS"); done
      - name: Time both in pairs
        # Status 3 is a failed row. The next step decides, since only the new side's failures count.
        run: |
          kmbench/build/kmbench run "$EXPERIMENT" --profile quick --paired --threads 1 --repetitions 30 --out results \
            --external "old=cd old && $WORKER" --external "new=cd new && $WORKER" \
            --impl old,new --require old,new --baseline old || test $? = 3
      - name: Compare
        run: kmbench/build/kmbench compare results --pair old,new --threshold 10 --markdown "$GITHUB_STEP_SUMMARY"
