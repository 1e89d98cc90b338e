package guard_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/resource"
)

// scenario has the verdict on a world's first change: in a deploy, in a delete, and in a deploy
// with the flag. "=" repeats the one before.
type scenario struct{ world, deploy, delete, allowed string }

func run(t *testing.T, scenarios map[string]scenario) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			want := ""
			for i, expected := range []string{s.deploy, s.delete, s.allowed} {
				if expected != "=" {
					want = expected
				}
				w := newWorld(t, s.world)
				w.request.DeleteRequested = i == 1
				w.request.RecordGoes = i == 1
				w.request.AllowDataLoss = i == 2
				assert.Equal(t, want, summary(w.check(t).Verdicts[0]), []string{"deploy", "delete", "allowed"}[i])
			}
		})
	}
}

func TestContentsOfANamespace(t *testing.T) {
	const shop = "Namespace shop delete; "
	run(t, map[string]scenario{
		"provided by the cluster":  {shop + "ConfigMap kube-root-ca.crt; ServiceAccount default", "", "=", "="},
		"custom kind of that name": {shop + "Endpoints e", "Unowned -e", "-e", "="},
		"deleted in its own right": {shop + "Secret a delete; Deployment d delete; ReplicaSet r owner=d; Pod p owner=r", "", "=", "="},
		"made by hand":             {shop + "Secret a", "Unowned -a", "-a", "="},
		"elsewhere":                {shop + "Secret a in=other", "", "=", "="},
		"terminating":              {shop + "Secret a terminating", "", "=", "="},
		"in the input":             {shop + "Secret a input", "StillNeeded -a", "=", "="},
		"own record":               {shop + "ConfigMap app record=own; ConfigMap inventory owner=app", "StillNeeded -app", "", "StillNeeded -app"},
		"not selected":             {shop + "Secret a ours", "NotSelected -a", "=", "-a"},
		"another app's":            {shop + "Secret a theirs", "OtherApp -a", "=", "-a"},
		"another app's record":     {shop + "ConfigMap a record", "OtherApp -a", "=", "-a"},
		"a Helm release's":         {shop + "Deployment d helm; ReplicaSet r helm owner=d", "OtherApp -d", "=", "-d"},
		"adopted from Helm":        {shop + "Deployment d helm delete; ReplicaSet r helm owner=d; Secret s helm owner=d", "-s", "=", "="},
		"owner goes":               {shop + "Database d delete; Secret a owner=d", "-a", "=", "="},
		"owner has gone":           {shop + "Pod p owner=gone", "", "=", "="},
		"owner stays":              {shop + "ClusterRole r; Secret a owner=r", "Unowned -a", "-a", "="},
		"one of two owners stays":  {shop + "ClusterRole r; Database d delete; Secret a owner=r owner=d", "Unowned -a", "-a", "="},
		"cycle of owners":          {shop + "Secret a owner=b; Secret b owner=a", "Unowned -a -b", "-a -b", "="},
		"owned bound claim":        {shop + "Database d delete; Claim c bound=v owner=d", "BoundVolume -c", "-c", "="},
		"annotated":                {"Namespace shop delete allow; Secret a theirs; Claim c bound=v", "-a -c", "=", "="},
		"annotated with true":      {"Namespace shop delete allow=true; Secret a", "-a", "=", "="},
		"annotated with false":     {"Namespace shop delete allow=False; Secret a allow=no", "Unowned -a", "-a", "="},
		"an election's Lease":      {shop + "Lease a; Lease b labelled=2", "", "=", "="},
		"another app's Lease":      {shop + "Lease a theirs", "OtherApp -a", "=", "-a"},
		"annotated content":        {shop + "Secret a allow; Secret b", "Unowned -a -b", "-a -b", "="},
	})
}

func TestObjectsOfACRD(t *testing.T) {
	const crd = "CRD databases delete; "
	run(t, map[string]scenario{
		"the app's own":       {crd + "Database a delete; Database b labelled", "-b", "=", "="},
		"made by hand":        {crd + "Database a in=other", "Unowned -a", "=", "-a"},
		"owner stays":         {crd + "ConfigMap c theirs; Database a owner=c", "Unowned -a", "=", "-a"},
		"owner goes":          {crd + "ConfigMap c delete; Database a owner=c", "-a", "=", "="},
		"with a claim":        {crd + "Database a labelled; Claim c bound=v owner=a", "BoundVolume -a -c", "-a -c", "="},
		"replaced, and named": {"CRD databases replace; Database a input", "StillNeeded -a", "=", "="},
		"owned by what goes":  {"ClusterRole r delete; CRD databases owner=r; Database a", "Unowned -databases -a", "=", "-databases -a"},
	})
}

func TestDependents(t *testing.T) {
	const db = "Database db delete; "
	run(t, map[string]scenario{
		"none":                {db + "Secret a; Claim c bound=v", "", "=", "="},
		"a Secret":            {db + "Secret a owner=db", "-a", "=", "="},
		"of its own group":    {db + "Database backup owner=db; Database kept owner=db keep", "release:kept -backup", "=", "="},
		"far below":           {db + "StatefulSet s owner=db; Pod p owner=s; Claim c bound=v owner=p", "BoundVolume -c -s", "-c -s", "="},
		"second owner stays":  {db + "Deployment d; Claim c bound=v owner=db owner=d", "", "=", "="},
		"second owner goes":   {db + "Deployment d delete; Claim c bound=v owner=db owner=d", "BoundVolume -c", "-c", "="},
		"second owner gone":   {db + "Claim c bound=v owner=db owner=gone", "BoundVolume -c", "-c", "="},
		"in a cycle":          {db + "Secret a owner=db owner=b; Secret b owner=a", "", "=", "="},
		"other namespace":     {db + "Secret a in=other owner=db; Secret x in=other delete", "", "=", "="},
		"in the input":        {db + "Deployment d input owner=db", "StillNeeded -d", "=", "="},
		"another app's":       {db + "Secret a theirs owner=db", "OtherApp -a", "=", "-a"},
		"a Helm release's":    {db + "Secret a helm owner=db", "OtherApp -a", "=", "-a"},
		"a Namespace":         {"ClusterRole r delete; Namespace shop owner=r; Deployment d theirs", "OtherApp -shop -d", "=", "-shop -d"},
		"a token":             {"ServiceAccount sa delete; Secret t account=sa input", "StillNeeded -t", "=", "="},
		"of a replacement":    {"Database db replace; Claim c bound=v owner=db", "BoundVolume -c", "-c", "="},
		"of a likely one":     {"Database db fallback; Claim c bound=v owner=db", "BoundVolume -c", "-c", "="},
		"beside a likely one": {db + "Database x fallback; Claim c bound=v owner=db owner=x", "", "=", "="},
	})
}

func TestClaimsAndVolumes(t *testing.T) {
	run(t, map[string]scenario{
		"unbound":            {"Claim c delete", "", "=", "="},
		"bound":              {"Claim c delete bound=v; Volume v bound=c reclaim=Retain input", "BoundVolume -c", "-c", "="},
		"volume is deleted":  {"Claim c delete bound=v; Volume v bound=c reclaim=Delete", "BoundVolume -v -c", "-v -c", "="},
		"volume is named":    {"Claim c delete bound=v allow; Volume v bound=c reclaim=Delete input", "StillNeeded -v -c", "=", "="},
		"retention":          {"StatefulSet s delete whenDeleted=Delete; Claim data-s-1 bound=v; Claim data-s-2 bound=w", "BoundVolume -data-s-1", "-data-s-1", "="},
		"retained":           {"StatefulSet s delete whenDeleted=Retain; Claim data-s-0 bound=v", "", "=", "="},
		"replaced set":       {"StatefulSet s replace whenDeleted=Delete; Claim data-s-0 bound=v owner=s", "", "=", "="},
		"scaled down":        {"StatefulSet s scale whenScaled=Delete; Claim data-s-0 bound=v; Claim data-s-1 bound=w", "BoundVolume -data-s-1", "-data-s-1", "="},
		"scaled, annotated":  {"StatefulSet s scale whenScaled=Delete allow; Claim data-s-1 bound=w", "-data-s-1", "=", "="},
		"scaled, claim kept": {"StatefulSet s scale whenScaled=Delete; Claim data-s-1 keep", "Kept -data-s-1", "=", "="},
		"scaled, retained":   {"StatefulSet s scale whenScaled=Retain; Claim data-s-1 bound=w", "", "=", "="},
	})
}

func TestKeepAlwaysKeeps(t *testing.T) {
	run(t, map[string]scenario{
		"in a Namespace":         {"Namespace shop delete; Secret a orphan; Secret b theirs", "stays", "=", "="},
		"by Helm's mark":         {"Namespace shop delete; Secret a helm-keep", "stays", "=", "="},
		"of a CRD":               {"CRD databases delete; Database a keep", "stays", "=", "="},
		"a claim's volume":       {"Claim c delete bound=v; Volume v bound=c reclaim=Delete keep", "stays", "=", "="},
		"and its Namespace":      {"Namespace shop delete; Claim c bound=v; Volume v bound=c reclaim=Delete keep", "stays", "=", "="},
		"a volume's claim":       {"Volume v delete bound=c; Claim c bound=v keep", "stays", "=", "="},
		"a dependent":            {"Database db delete; Claim c bound=v owner=db keep; Secret s owner=c", "release:c", "=", "="},
		"with an owner left":     {"Database db delete; Deployment d; Secret s owner=db owner=d keep", "", "=", "="},
		"an owned Namespace":     {"ClusterRole r delete; Namespace shop owner=r; Secret s keep", "release:shop", "=", "="},
		"a copied mark":          {"Deployment d delete; ReplicaSet r labelled owner=d keep", "", "=", "="},
		"a replaced claim":       {"Claim c replace keep allow", "Kept", "=", "="},
		"a replaced CRD":         {"CRD databases replace allow; Database a keep", "Kept", "=", "="},
		"a replaced ConfigMap":   {"ConfigMap c replace keep", "", "=", "="},
		"adopted, not empty":     {"Namespace shop delete adopted; Secret a", "stays", "=", "="},
		"adopted, others'":       {"Namespace shop delete adopted; Secret a theirs", "stays", "=", "="},
		"adopted, all the app's": {"Namespace shop delete adopted; Database d delete; Secret a owner=d; ServiceAccount default", "-a", "=", "="},
	})
}

func TestKeepMarkOfTheLastInput(t *testing.T) {
	obj := newWorld(t, "Secret a ours").objects[0]
	assert.True(t, guard.Kept(obj.WithAnnotation(resource.AnnotationOriginal, `{"metadata":{"annotations":{"helm.sh/resource-policy":" Keep"}}}`)))
	assert.False(t, guard.Kept(obj.WithAnnotation(resource.AnnotationOriginal, `{"data":{"text":"helm.sh/resource-policy: keep"}}`)))
}

func TestNamespaceOlderThanTheAppWasAdopted(t *testing.T) {
	w := newWorld(t, "Namespace shop delete; Secret a")
	w.request.CreatedAt = time.Now()
	assert.Equal(t, "stays", summary(w.check(t).Verdicts[0]))
}

func TestWhatThePlanRemovesFirst(t *testing.T) {
	const shop = "Namespace shop delete; Secret a theirs; "
	run(t, map[string]scenario{
		"an operator's finalizer": {shop + "Database d delete finalizer=db.test/child", "OtherApp after:d -a", "=", "-a"},
		"Kubernetes' own":         {shop + "Claim c delete finalizer=kubernetes.io/pvc-protection", "OtherApp -a", "=", "-a"},
		"another danger remains":  {shop + "Database d delete finalizer=db.test/child; Secret b input", "StillNeeded OtherApp -a -b", "=", "StillNeeded -a -b"},
	})
}

func TestWhatCannotBeRead(t *testing.T) {
	for name, test := range map[string]struct {
		world          string
		failures, down map[string]error
		want           string
		unread         int
		unlisted       string
	}{
		"a kind in a Namespace": {world: "Namespace shop delete", failures: map[string]error{"Database": errForbidden}, unread: 1},
		"its Secrets":           {world: "Namespace shop delete", failures: map[string]error{"Secret": errForbidden}, want: "Unread", unread: 1, unlisted: "Secret"},
		"an adopted one":        {world: "Namespace shop delete adopted", failures: map[string]error{"Database": errForbidden}, want: "stays"},
		"a CRD's objects":       {world: "CRD databases delete", failures: map[string]error{"Database": errForbidden}, want: "Unread", unread: 1},
		"a failing list":        {world: "Namespace shop delete", failures: map[string]error{"Database": errDown}, want: "Unread", unread: 1},
		"an API that is down":   {world: "Namespace shop delete", down: map[string]error{"db.test/v1": errDown}, want: "Unread", unread: 1},
		"metrics":               {world: "Namespace shop delete", down: map[string]error{"metrics.k8s.io/v1": errDown, "custom.metrics.k8s.io/v1": errDown}},
		"the app's own API":     {world: "CRD databases delete; APIService api delete group=db.test", down: map[string]error{"db.test/v1": errDown}, want: "Unread after:api", unread: 1},
		"another of its APIs":   {world: "CRD databases delete; APIService api delete group=x.test", down: map[string]error{"db.test/v1": errDown}, want: "Unread", unread: 1},
		"dependents":            {world: "Deployment d delete", failures: map[string]error{"PersistentVolumeClaim": errForbidden}, unlisted: "PersistentVolumeClaim"},
		"a link of the chain":   {world: "Deployment d delete; Database x owner=d; Secret s owner=x", down: map[string]error{"db.test/v1": errDown}, unlisted: "Database.db.test"},
	} {
		w := newWorld(t, test.world)
		w.failures = test.failures
		w.down = test.down
		report := w.check(t)
		assert.Equal(t, test.want, summary(report.Verdicts[0]), name)
		assert.Len(t, report.Verdicts[0].Unread, test.unread, name)
		assert.Equal(t, test.unlisted, strings.Join(guard.Texts(report.Unlisted), " "), name)
	}

	w := newWorld(t, "Deployment d delete")
	w.failures = map[string]error{"Secret": errDown}
	_, err := guard.Check(t.Context(), w, w.request)
	assert.ErrorIs(t, err, errDown)
}

func TestListsGrowWithKindsOnly(t *testing.T) {
	lists := func(line string, count int) int {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, line+"\n", i)
		}
		w := newWorld(t, text.String())
		w.check(t)
		return len(w.queries)
	}
	assert.Zero(t, lists("StatefulSet s%d scale", 5))
	assert.Equal(t, 3, lists("Deployment d%d in=n%[1]d delete", 40))
	assert.Equal(t, 4, lists("Deployment d%d delete; Database x%[1]d; Secret s%[1]d owner=x%[1]d", 40))
	assert.Equal(t, lists("Namespace n%d delete", 1), lists("Namespace n%d delete", 40))
}

func TestRefusalNamesCauseAndWayOut(t *testing.T) {
	w := newWorld(t, "Database db replace; Claim c bound=v owner=db theirs; Volume v bound=c reclaim=Retain")
	w.request.Changes[0].Cause = "spec.engine is immutable"
	err := fmt.Errorf("wrapped: %w", w.check(t).Verdicts[0].Refusal)

	assert.Equal(t, `wrapped: Refusing to replace database/db (db.test/v1) namespace: shop, which would take with it:
- persistentvolumeclaim/c (v1) namespace: shop (belongs to another app), bound to the data on volume 'v' (reclaim policy: Retain)
It has to be replaced because spec.engine is immutable
To go ahead, pass --dangerous-allow-data-loss or annotate it, in the input or on the cluster, with 'davit.dev/allow-data-loss='`, err.Error())
	_, isRefusal := errors.AsType[*guard.Refusal](err)
	assert.True(t, isRefusal)
	bound, found := errors.AsType[*guard.BoundVolumeError](err)
	require.True(t, found)
	assert.Equal(t, "v", bound.Losses[0].Volume)
}

// The oracle deletes one object at a time, as the garbage collector does, until nothing changes.
func TestRandomOwnersAgainstAGarbageCollector(t *testing.T) {
	const size = 10
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		owners := make([][]int, size)
		gone := map[int]bool{}
		spared := map[int]bool{}
		secrets := map[int]bool{}
		var text strings.Builder
		for i := range size {
			secrets[i] = random.IntN(2) == 0
			fmt.Fprintf(&text, "\n%s o%d", map[bool]string{true: "Secret", false: "Deployment"}[secrets[i]], i)
			for range random.IntN(3) {
				owners[i] = append(owners[i], random.IntN(size))
				fmt.Fprintf(&text, " owner=o%d", owners[i][len(owners[i])-1])
			}
			if role := random.IntN(6); role < 2 {
				gone[i] = true
				text.WriteString(" delete")
			} else if role == 2 {
				spared[i] = true
				text.WriteString(" keep")
			}
		}
		want := map[string]bool{}
		for range size {
			for i := range size {
				orphaned := len(owners[i]) > 0 && !slices.ContainsFunc(owners[i], func(owner int) bool { return !gone[owner] })
				if orphaned && !gone[i] && !spared[i] {
					gone[i] = true
					want[fmt.Sprint("o", i)] = secrets[i]
				}
			}
		}
		maps.DeleteFunc(want, func(_ string, isSecret bool) bool { return !isSecret })
		got := map[string]bool{}
		for _, verdict := range newWorld(t, text.String()).check(t).Verdicts {
			for _, loss := range verdict.Losses {
				if loss.Resource.Kind == "Secret" {
					got[loss.Resource.Name] = true
				}
			}
		}
		require.Equal(t, want, got, "seed %d: %s", seed, &text)
	}
}

func TestForecast(t *testing.T) {
	w := newWorld(t, `Deployment d; ReplicaSet r owner=d; Pod p owner=r; Pod unknown owner=r owner=hidden; Pod garbage owner=gone
		Secret kept owner=d; Secret below owner=kept; Pod leaving terminating; Secret alone`)
	going := guard.Forecast(w.objects, w.objects[:1], map[resource.Key]bool{w.objects[5].Key(): true}, func(ref resource.Owner) bool { return ref.UID == "gone" })
	assert.Equal(t, []string{"d", "garbage", "leaving", "p", "r"}, resource.SortedKeys(going))
}
