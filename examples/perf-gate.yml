# Fails a pull request that makes your k-means slower, worse or wrong. Copy it to .github/workflows/ and fill in `env`.
# Both versions run in turns on one runner, so it needs no stored baseline and a noisy machine does little harm.
name: k-means performance
on:
  pull_request:
  push:
    branches: [main]  # only builds kmbench: pull requests share a cache only if their base branch made it
permissions:
  contents: read
env:
  KMBENCH_REPOSITORY: OWNER/kmbench  # where you get kmbench from,
  KMBENCH_REF: main                  # best pinned to a commit
  BUILD_YOURS: make                  # these two run in each checkout of your project
  WORKER: ./my-kmeans-worker         # any command that speaks kmbench's docs/protocol.md
  EXPERIMENT: gate                   # a built-in name, or a file of yours such as new/cases.json
  KMBENCH_ASSUME_YES: 1
jobs:
  compare:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        id: kmbench
        with:
          path: kmbench
          repository: ${{ env.KMBENCH_REPOSITORY }}
          ref: ${{ env.KMBENCH_REF }}
      - uses: actions/cache/restore@v4
        id: cache
        with:
          path: kmbench/build
          key: kmbench-ubuntu-24.04-${{ steps.kmbench.outputs.commit }}
      - name: Install kmbench's libraries
        run: kmbench/scripts/setup.sh build
      - name: Build kmbench
        if: steps.cache.outputs.cache-hit != 'true'
        run: make -C kmbench CMAKE_FLAGS=-DKMBENCH_CUDA=OFF
      - uses: actions/cache/save@v4
        if: steps.cache.outputs.cache-hit != 'true'
        with:
          path: kmbench/build
          key: ${{ steps.cache.outputs.cache-primary-key }}

      - uses: actions/checkout@v4
        if: github.event_name == 'pull_request'
        with:
          path: new
      - uses: actions/checkout@v4
        if: github.event_name == 'pull_request'
        with:
          path: old
          ref: ${{ github.event.pull_request.base.sha }}
      - name: Time both in pairs, and compare
        if: github.event_name == 'pull_request'
        run: |
          race=(kmbench/build/kmbench run "$EXPERIMENT" --profile quick --threads 1 --out results
                --external "new=cd new && $WORKER")
          (cd new && bash -ec "$BUILD_YOURS")

          # A base without this workflow may have neither the worker nor the experiment.
          workflow=${GITHUB_WORKFLOW_REF#"$GITHUB_REPOSITORY"/}
          if [[ ! -e old/${workflow%%@*} ]]; then
            echo "The base has no gate yet, so the answers are checked and no times are compared." >>"$GITHUB_STEP_SUMMARY"
            exec "${race[@]}" --impl new --require new
          fi

          (cd old && bash -ec "$BUILD_YOURS")
          # Status 3 is a failed row. The comparison decides, since only the new side's failures count.
          "${race[@]}" --external "old=cd old && $WORKER" --impl old,new --require old,new --baseline old \
            --paired --repetitions 30 || test $? = 3
          kmbench/build/kmbench compare results --pair old,new --threshold 10 --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        with:
          name: kmbench-results
          path: results
          overwrite: true
