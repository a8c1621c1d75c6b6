name: Pages
on:
  push:
    branches: [main]
  workflow_dispatch:
permissions: {}
concurrency: pages
jobs:
  write:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: KMBENCH_ASSUME_YES=1 make site
      - uses: actions/upload-pages-artifact@v3
        with:
          path: build/site
  publish:
    needs: write
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
