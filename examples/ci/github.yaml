# Save as .github/workflows/deploy.yaml.
name: deploy

on:
  pull_request:
    paths: [config/**]
  push:
    branches: [main]
    paths: [config/**]

env:
  APP: web
  KAPP_NAMESPACE: shop
  DAVIT_VERSION: latest # pin a release, so that both jobs run the same one

jobs:
  plan:
    # Pull requests from forks get no secrets.
    if: github.event_name == 'pull_request' && !github.event.pull_request.head.repo.fork
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: {go-version: stable, cache: false}
      - run: go install "github.com/davit-deploy/davit/cmd/davit@$DAVIT_VERSION"
      - name: Plan
        env:
          KAPP_KUBECONFIG_YAML: ${{ secrets.PLAN_KUBECONFIG }}
        # --expect-plan makes sure that what people read is what plan.json holds.
        run: |
          davit deploy -a "$APP" -f config/ --diff-run -o json > plan.json
          davit deploy -a "$APP" -f config/ --diff-run -o markdown --expect-plan plan.json > plan.md
          davit deploy -a "$APP" -f config/ --diff-run -o html --expect-plan plan.json > plan.html
      - uses: actions/upload-artifact@v4
        with:
          name: plan
          path: |
            plan.json
            plan.html
      - name: Comment
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: gh pr comment "$NUMBER" --body-file plan.md --edit-last --create-if-none

  deploy:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    environment: production
    concurrency: production
    permissions:
      actions: read
      contents: read
      pull-requests: read
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: {go-version: stable, cache: false}
      - run: go install "github.com/davit-deploy/davit/cmd/davit@$DAVIT_VERSION"
      - name: Fetch the reviewed plan
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          head=$(gh api "repos/$GITHUB_REPOSITORY/commits/$GITHUB_SHA/pulls" --jq '.[0].head.sha // empty')
          run=$(gh run list --workflow "$GITHUB_WORKFLOW" --event pull_request --status success \
            --commit "${head:?this commit came from no pull request}" --json databaseId --jq '.[0].databaseId // empty')
          gh run download "${run:?the pull request has no plan}" --name plan
      - name: Deploy
        env:
          KAPP_KUBECONFIG_YAML: ${{ secrets.DEPLOY_KUBECONFIG }}
        run: |
          davit deploy -a "$APP" -f config/ --expect-plan plan.json --server-check -y
