package execute

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/rebase"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/treediff"
)

// keptFieldsAdvice names the fields kept for others that have a part in a refusal, or returns "".
// They are in no manifest, so the server's message alone would make no sense.
func (w *writer) keptFieldsAdvice(err error) string {
	const mostFields = 5
	if !apierrors.IsInvalid(err) || len(w.change.Kept) == 0 || w.change.Target == nil {
		return ""
	}
	status, _ := cluster.Status(err)
	sent := w.Differ.Namer(w.change.Target, w.change.Live)
	live := w.Differ.Namer(w.change.Live, w.change.Target)
	var involved []string
	for _, kept := range w.change.Kept {
		field := live.Name(kept.Path)
		blames := func(cause metav1.StatusCause) bool { return bearsOn(field, sent.Name(parseField(cause.Field))) }
		if kept.ForOthers && kept.Reason.Name == "" && slices.ContainsFunc(causes(status), blames) {
			involved = append(involved, fmt.Sprintf("%s (kept from %s)", field, cmp.Or(kept.Reason.Writer, "another writer")))
		}
	}
	if len(involved) == 0 {
		return ""
	}
	slices.Sort(involved)
	return fmt.Sprintf("The input may clash with what others wrote: %s. Give it a value in the input, or remove what others added "+
		"with the annotation '%s: %s', or with --others=%[3]s",
		strings.Join(resource.Abridge(involved, mostFields), ", "), resource.AnnotationOthers, rebase.RemoveOthers)
}

// bearsOn reports whether a field is in, around or beside a refused one, as limits are beside requests.
// The fields of a spec, of metadata or of a list item have too little to do with each other to count.
func bearsOn(field, refused treediff.Path) bool {
	if len(refused) < 2 {
		return len(refused) > 0 && field.Overlaps(refused)
	}
	parent := refused[:len(refused)-1]
	inList := refused[len(refused)-1].IsItem || parent[len(parent)-1].IsItem
	if inList || parent.FromEnd(0) == "spec" || parent.FromEnd(0) == "metadata" {
		return field.Overlaps(refused)
	}
	return field.Overlaps(parent)
}

var fieldStep = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)

// parseField reads a path as the server writes it: spec.containers[0].resources.limits[cpu].
func parseField(text string) resource.Path {
	var path resource.Path
	for _, step := range fieldStep.FindAllString(text, -1) {
		name := strings.Trim(step, "[]")
		index, err := strconv.Atoi(name)
		if err == nil && name != step {
			path = append(path, resource.IndexPart(index))
		} else {
			path = append(path, resource.KeyPart(name))
		}
	}
	return path
}
