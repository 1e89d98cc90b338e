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
  CLUSTER: production # any name; it keeps one cluster's comment and plan apart from another's
  DAVIT_VERSION: latest # pin a release, so that both jobs run the same one

jobs:
  plan:
    # Pull requests from forks get no secrets. Dependabot's get only those stored for Dependabot.
    if: github.event_name == 'pull_request' && !github.event.pull_request.head.repo.fork
    runs-on: ubuntu-latest
    concurrency:
      group: ${{ github.workflow }}-plan-${{ github.event.number }}
      cancel-in-progress: true
    permissions:
      contents: read
      pull-requests: write
    steps:
      # For a pull request, this is the result of merging it.
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-go@v6
        with: {go-version: stable, cache: false}
      - run: go install "github.com/davit-deploy/davit/cmd/davit@$DAVIT_VERSION"
      - name: Plan
        env:
          KAPP_KUBECONFIG_YAML: ${{ secrets.PLAN_KUBECONFIG }}
        # --expect-plan makes sure that what people read is what plan.json holds.
        run: |
          : "${KAPP_KUBECONFIG_YAML:?PLAN_KUBECONFIG is not set. Dependabot needs it as a Dependabot secret}"
          davit deploy -a "$APP" -f config/ --diff-run -o json > plan.json
          davit deploy -a "$APP" -f config/ --diff-run -o markdown --expect-plan plan.json > plan.md
          davit deploy -a "$APP" -f config/ --diff-run -o html --expect-plan plan.json > plan.html
      - uses: actions/upload-artifact@v4
        with:
          name: plan-${{ env.CLUSTER }}-${{ env.KAPP_NAMESPACE }}-${{ env.APP }}
          path: |
            plan.json
            plan.html
      - name: Comment
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        # All workflows comment as one bot, so a hidden first line tells this plan's comment from the others.
        run: |
          marker="<!-- davit plan: $CLUSTER/$KAPP_NAMESPACE/$APP -->"
          { echo "$marker"; echo; cat plan.md; } > comment.md
          gh api --paginate "repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments" > comments.json
          id=$(jq --slurp --arg marker "$marker" \
            'add | map(select(.user.login == "github-actions[bot]" and (.body | startswith($marker))))[0].id // empty' comments.json)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "repos/$GITHUB_REPOSITORY/issues/comments/$id" --field body=@comment.md
          else
            gh api --silent --method POST "repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments" --field body=@comment.md
          fi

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
          gh run download "${run:?the pull request has no plan}" --name "plan-$CLUSTER-$KAPP_NAMESPACE-$APP"
      - name: Deploy
        env:
          KAPP_KUBECONFIG_YAML: ${{ secrets.DEPLOY_KUBECONFIG }}
        run: |
          davit deploy -a "$APP" -f config/ --expect-plan plan.json --server-check -y
