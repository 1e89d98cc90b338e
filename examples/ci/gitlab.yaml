# Save as .gitlab-ci.yml.
variables:
  APP: web
  KAPP_NAMESPACE: shop
  CLUSTER: production # any name; it keeps one cluster's comment apart from another's
  DAVIT_VERSION: latest # pin a release, so that both jobs run the same one

default:
  image: golang:1.26-alpine
  before_script:
    - apk add --no-cache curl git jq
    - go install "github.com/davit-deploy/davit/cmd/davit@$DAVIT_VERSION"
    - |
      api() {
        path=$1 && shift
        curl --fail --silent --show-error --header "PRIVATE-TOKEN: $GITLAB_TOKEN" "$@" "$CI_API_V4_URL/projects/$CI_PROJECT_ID/$path"
      }

plan:
  rules:
    # A merge request from a fork gets no plan.
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
      changes: [config/**/*]
  variables:
    GIT_DEPTH: "0"
  resource_group: plan-$CI_MERGE_REQUEST_IID
  script:
    # GitLab checks out the branch alone, whose plan would undo all that was merged since it began.
    - git fetch origin "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - git -c user.name=plan -c user.email=plan@example.invalid merge --no-edit FETCH_HEAD
    - export KUBECONFIG="$PLAN_KUBECONFIG"
    - davit deploy -a "$APP" -f config/ --diff-run -o json > plan.json
    # --expect-plan makes sure that what people read is what plan.json holds.
    - davit deploy -a "$APP" -f config/ --diff-run -o markdown --expect-plan plan.json > plan.md
    - davit deploy -a "$APP" -f config/ --diff-run -o html --expect-plan plan.json > plan.html
    # A hidden first line tells this plan's comment from the token's others.
    - |
      marker="<!-- davit plan: $CLUSTER/$KAPP_NAMESPACE/$APP -->"
      { echo "$marker"; echo; cat plan.md; } > comment.md
      notes="merge_requests/$CI_MERGE_REQUEST_IID/notes"
      me=$(curl --fail --silent --show-error --header "PRIVATE-TOKEN: $GITLAB_TOKEN" "$CI_API_V4_URL/user" | jq -e .id)
      id= page=0
      while [ -z "$id" ]; do
        page=$((page + 1))
        api "$notes?per_page=100&page=$page" --output notes.json
        [ "$(jq length notes.json)" -gt 0 ] || break
        id=$(jq --argjson me "$me" --arg marker "$marker" \
          'map(select(.author.id == $me and (.body | startswith($marker))))[0].id // empty' notes.json)
      done
      if [ -n "$id" ]; then
        api "$notes/$id" --request PUT --data-urlencode body@comment.md --output /dev/null
      else
        api "$notes" --data-urlencode body@comment.md --output /dev/null
      fi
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
