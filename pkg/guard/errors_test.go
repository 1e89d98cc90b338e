package guard_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/resource"
)

func refusalOf(t *testing.T, w *world) string {
	t.Helper()
	return w.check(t).Verdicts[0].Refusal.Error()
}

func TestAClaimAndItsVolumeShareALine(t *testing.T) {
	const world = "Claim c delete bound=v; Volume v bound=c reclaim=Delete"
	const line = "the binding to the data on volume 'v' (reclaim policy: Delete), and that volume"
	assert.Equal(t, []string{line}, guard.LossTexts(newWorld(t, world).check(t).Verdicts[0].Losses))
	assert.Contains(t, refusalOf(t, newWorld(t, world+" input")), "with it:\n- "+line+" (in the input)\nThe app")
}

func TestAVolumeThatCannotBeRead(t *testing.T) {
	w := newWorld(t, "Claim c delete bound=v; Volume v bound=c reclaim=Delete keep")
	w.failures = map[string]error{"PersistentVolume": errForbidden}
	assert.Contains(t, refusalOf(t, w), "the volume could not be read, so its reclaim policy and any mark to keep it are unknown")
}

func TestTheWayOutOfAKeepMark(t *testing.T) {
	w := newWorld(t, "Claim c replace bound=v keep")
	assert.Contains(t, refusalOf(t, w), "first deploy without the annotation")

	w.request.Input[0] = w.request.Input[0].Without("metadata", "annotations", resource.AnnotationDeleteStrategy)
	said := refusalOf(t, w)
	assert.Contains(t, said, "kubectl annotate persistentvolumeclaim c -n shop kapp.k14s.io/delete-strategy-")
	assert.Equal(t, 1, strings.Count(said, "\n- "), said)
}

func TestAnAPIThatIsDownIsRepairedFirst(t *testing.T) {
	w := newWorld(t, "Namespace shop delete")
	w.down = map[string]error{"db.test/v1": errDown}
	assert.Regexp(t, `First repair the APIService v1.db.test .*kubectl delete apiservice v1.db.test\nTo go ahead`, refusalOf(t, w))
}

func TestAllowedByAnnotation(t *testing.T) {
	for world, want := range map[string]bool{"Claim c delete bound=v allow": true, "Claim c delete allow": false} {
		w := newWorld(t, world)
		assert.Equal(t, want, w.check(t).Verdicts[0].AllowedByAnnotation, world)
		w.request.AllowDataLoss = true
		assert.False(t, w.check(t).Verdicts[0].AllowedByAnnotation, world)
	}
}
