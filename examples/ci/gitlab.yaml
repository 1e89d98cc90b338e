# Save as .gitlab-ci.yml.
variables:
  APP: web
  KAPP_NAMESPACE: shop
  DAVIT_VERSION: latest # pin a release, so that both jobs run the same one

default:
  image: golang:1.26-alpine
  before_script:
    - apk add --no-cache curl jq
    - go install "github.com/davit-deploy/davit/cmd/davit@$DAVIT_VERSION"
    - |
      api() {
        path=$1 && shift
        curl --fail --silent --show-error --header "PRIVATE-TOKEN: $GITLAB_TOKEN" "$@" "$CI_API_V4_URL/projects/$CI_PROJECT_ID/$path"
      }

plan:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      changes: [config/**/*]
  script:
    - export KUBECONFIG="$PLAN_KUBECONFIG"
    - davit deploy -a "$APP" -f config/ --diff-run -o json > plan.json
    # --expect-plan makes sure that what people read is what plan.json holds.
    - davit deploy -a "$APP" -f config/ --diff-run -o markdown --expect-plan plan.json > plan.md
    - davit deploy -a "$APP" -f config/ --diff-run -o html --expect-plan plan.json > plan.html
    - api "merge_requests/$CI_MERGE_REQUEST_IID/notes" --data-urlencode body@plan.md --output /dev/null
  artifacts:
    paths: [plan.json, plan.html]

deploy:
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      changes: [config/**/*]
  environment: production
  resource_group: production
  script:
    - request=$(api "repository/commits/$CI_COMMIT_SHA/merge_requests" | jq -e '.[0].iid')
    - pipeline=$(api "merge_requests/$request/pipelines" | jq -e 'map(select(.ref | startswith("refs/merge-requests/")))[0].id')
    - job=$(api "pipelines/$pipeline/jobs" | jq -e 'map(select(.name == "plan" and .status == "success"))[0].id')
    - api "jobs/$job/artifacts/plan.json" --location --output plan.json
    - export KUBECONFIG="$DEPLOY_KUBECONFIG"
    - davit deploy -a "$APP" -f config/ --expect-plan plan.json --server-check -y
