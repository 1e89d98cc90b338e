package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Expected is a plan that was written as JSON, and reviewed.
type Expected struct {
	path string
	document
}

// ReadExpected reads a file that holds a masked plan in the json format.
func ReadExpected(path string) (*Expected, error) {
	expected := &Expected{path: path}
	data, err := os.ReadFile(path)
	if err == nil {
		// Windows PowerShell saves redirected output as UTF-16.
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err == nil {
		err = expected.parse(data)
	}
	if err != nil {
		return nil, fmt.Errorf("Reading the expected plan '%s': %w", path, err)
	}
	return expected, nil
}

// parse never passes on the decoder's message, which may quote from a file that was given by mistake.
func (d *document) parse(data []byte) error {
	const advice = "Make it with --diff-run -o json"
	var head header
	err := json.Unmarshal(data, &head)
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return errors.New("the file is empty. " + advice)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the file is cut short")
	case malformed:
		return fmt.Errorf("line %d is not valid JSON. %s", 1+bytes.Count(data[:syntax.ByteOffset], []byte("\n")), advice)
	case err != nil || head.Format != documentKind || head.Version < 1:
		return errors.New("the file is not a plan. " + advice)
	case head.Version > documentVersion:
		return fmt.Errorf("the plan has version %d, and this davit reads up to version %d. Use the davit that made it", head.Version, documentVersion)
	case json.Unmarshal(data, d) != nil || d.Changes == nil:
		return errors.New("the plan is damaged. " + advice)
	case !d.Masked:
		return errors.New("the plan may hold secrets. Make it again without --diff-mask=false")
	}
	return nil
}

// Match fails unless the plan does what the expected one does. It compares masked forms, so it
// sees which masked values change, but not what they change to.
func (r *Report) Match(expected *Expected) error {
	actual, err := (&Report{plan: r.plan, raw: r.raw}).document()
	if err != nil {
		return err
	}
	differences, err := expected.differences(actual)
	if err != nil || len(differences) == 0 {
		return err
	}
	for i, difference := range differences {
		differences[i] = resource.Printable(difference, "")
	}
	return fmt.Errorf("The plan differs from the one in '%s'. Nothing was applied:\n%s", expected.path, resource.Bulleted(differences))
}

func (d *document) purpose() string {
	return fmt.Sprintf("%s app '%s' (namespace: %s)", d.Command, d.App.Name, d.App.Namespace)
}

func (d *document) differences(actual document) ([]string, error) {
	if d.Command != actual.Command || d.App != actual.App {
		return []string{fmt.Sprintf("it was to %s, and is now to %s", d.purpose(), actual.purpose())}, nil
	}
	differences, err := parallel.Map(pair(d.Changes, actual.Changes), changePair.difference)
	differences = slices.DeleteFunc(differences, func(text string) bool { return text == "" })
	if d.Partial != actual.Partial {
		differences = append(differences, "only one of the two is limited to a part of the app")
	}
	if !slices.Equal(d.UsedNamespaces, actual.UsedNamespaces) {
		differences = append(differences, fmt.Sprintf("the app was to use the namespaces %q, and is now to use %q", d.UsedNamespaces, actual.UsedNamespaces))
	}
	return differences, err
}

// changePair is one resource's change in both plans. Either may be nil.
type changePair struct{ expected, actual *changeJSON }

// pair keeps the order of changes that share a key, as those with one generateName do.
func pair(expected, actual []changeJSON) []changePair {
	pairs := make([]changePair, len(expected))
	open := make(map[resource.Key][]int, len(expected))
	for i := range expected {
		key := expected[i].Key()
		pairs[i].expected, open[key] = &expected[i], append(open[key], i)
	}
	for i := range actual {
		if key := actual[i].Key(); len(open[key]) > 0 {
			pairs[open[key][0]].actual, open[key] = &actual[i], open[key][1:]
		} else {
			pairs = append(pairs, changePair{actual: &actual[i]})
		}
	}
	return pairs
}

func (c *changeJSON) action() string {
	if c.Strategy == "" {
		return string(c.Op)
	}
	return fmt.Sprintf("%s (strategy: %s)", c.Op, c.Strategy)
}

// difference returns "" if there is none.
func (p changePair) difference() (string, error) {
	const named = 8
	was, now := p.expected, p.actual
	switch {
	case was == nil:
		return fmt.Sprintf("%s: %s was not expected", now.Ref, now.action()), nil
	case now == nil:
		return fmt.Sprintf("%s: %s is no longer planned", was.Ref, was.action()), nil
	case was.action() != now.action():
		return fmt.Sprintf("%s: %s was expected, and %s is planned", now.Ref, was.action(), now.action()), nil
	case was.UID != now.UID:
		return fmt.Sprintf("%s: it was deleted and created again since", now.Ref), nil
	case sameJSON(was.Object, now.Object) && slices.EqualFunc(was.Fields, now.Fields, sameField):
		return "", nil
	}
	wasObject, wasFields, wasErr := was.meaning()
	nowObject, nowFields, nowErr := now.meaning()
	var paths []string
	for _, field := range diff.Changes(wasObject, nowObject) {
		paths = append(paths, field.Path.String())
	}
	for _, field := range diff.Changes(wasFields, nowFields) {
		paths = append(paths, field.Path[0].Key)
	}
	if err := cmp.Or(wasErr, nowErr); err != nil || len(paths) == 0 {
		return "", err
	}
	slices.Sort(paths)
	return fmt.Sprintf("%s: %s differs in %s", now.Ref, now.Op, strings.Join(resource.Abridge(slices.Compact(paths), named), ", ")), nil
}

// sameJSON spares the decoding of what is the same to the letter, as most changes are.
func sameJSON(saved, compact jsontext.Value) bool {
	if saved == nil {
		return compact == nil
	}
	text, err := jsontext.AppendFormat(make([]byte, 0, len(compact)), saved)
	return err == nil && bytes.Equal(text, compact)
}

func sameField(saved, fresh fieldJSON) bool {
	return saved.Path == fresh.Path && sameJSON(saved.Before, fresh.Before) && sameJSON(saved.After, fresh.After)
}

// meaning returns the object, and the changed fields by their paths, without what may move while
// the change stays the same.
func (c *changeJSON) meaning() (object, fields resource.Tree, err error) {
	decode := func(raw jsontext.Value) any {
		if raw == nil || err != nil {
			return nil
		}
		// The wrapper lets any value be read as a tree holds it, and tells a null from none.
		var wrapper *resource.Object
		if wrapper, err = resource.ParseObject(slices.Concat([]byte(`{"value":`), raw, []byte(`}`))); err != nil {
			return nil
		}
		return resource.MapLeaves(wrapper.Tree(), unnumbered)
	}
	fields = make(resource.Tree, len(c.Fields))
	for _, field := range c.Fields {
		fields[field.Path] = []any{decode(field.Before), decode(field.After)}
	}
	wrapped, _ := decode(c.Object).(resource.Tree)
	object = resource.Without(resource.Map(wrapped, "value"), "metadata", "resourceVersion")
	return resource.Without(object, "metadata", "generation"), fields, err
}

func unnumbered(leaf any) any {
	text, _ := leaf.(string)
	if number, found := strings.CutPrefix(text, mask.Placeholder+" (#"); found && strings.TrimLeft(number, "0123456789") == ")" {
		return mask.Placeholder
	}
	return leaf
}
