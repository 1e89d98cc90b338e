package treediff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/textdiff"
)

// Line is one line of YAML.
type Line struct {
	Op   textdiff.Op
	Text string
}

// Section is a hunk, or the unchanged lines between two hunks.
type Section struct {
	Lines  []Line
	IsHunk bool
	// paths has what the changes are in, with one path for each top-level key.
	paths []Path
}

// Title returns the path of a hunk, or "" if the hunk is a whole object.
func (s Section) Title() string {
	texts := make([]string, len(s.paths))
	for i, path := range s.paths {
		texts[i] = path.String()
	}
	return strings.Join(texts, ", ")
}

// Sections returns all of both trees as one YAML diff. Either may be nil. A hunk has up to that many
// lines of context, all if it is negative, and never only a part of a neighbouring list item. The
// innermost item around a change is in the hunk as a whole, unless it is longer than a page.
func Sections(before, after resource.Tree, context int) ([]Section, error) {
	w := &blockWriter{}
	switch {
	case before == nil && after == nil:
	case before == nil:
		w.add(textdiff.Added, nil, "", after)
	case after == nil:
		w.add(textdiff.Removed, nil, "", before)
	default:
		w.entries(nil, "", before, after, resource.KeysOfBoth(before, after))
	}
	for i, b := range w.blocks {
		w.blocks[i].shown = b.shown || b.op != textdiff.Same || context < 0
		if b.op != textdiff.Same {
			w.showContext(i, -1, context)
			w.showContext(i, +1, context)
		}
	}
	return w.sections(), w.err
}

// block is lines that are shown or hidden together, such as a key with its unchanged value.
type block struct {
	op    textdiff.Op
	lines []string
	// path is set if the block is a change.
	path  Path
	shown bool
	// inItem says that the list item around the block has been dealt with.
	inItem bool
}

type blockWriter struct {
	blocks []block
	err    error
}

func (w *blockWriter) yaml(indent string, value any) []string {
	text, err := resource.YAML(value)
	w.err = cmp.Or(w.err, err)
	lines := strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	for i := range lines {
		lines[i] = indent + lines[i]
	}
	return lines
}

func (w *blockWriter) add(op textdiff.Op, path Path, indent string, value any) {
	w.addLines(op, path, w.yaml(indent, value)...)
}

func (w *blockWriter) addLines(op textdiff.Op, path Path, lines ...string) {
	b := block{op: op, lines: lines}
	if op != textdiff.Same {
		b.path = slices.Clone(path)
	}
	w.blocks = append(w.blocks, b)
}

func (w *blockWriter) entries(path Path, indent string, before, after resource.Tree, keys []string) {
	for _, key := range keys {
		w.entry(path.key(key), indent, entryOf(before, after, key))
	}
}

func (w *blockWriter) entry(path Path, indent string, s sides) {
	key := path.FromEnd(0)
	oldMap, _ := s.before.(resource.Tree)
	newMap, _ := s.after.(resource.Tree)
	oldList, _ := s.before.([]any)
	newList, _ := s.after.([]any)
	switch {
	case s.same():
		w.add(textdiff.Same, path, indent, resource.Tree{key: s.after})
	case len(oldMap) > 0 && len(newMap) > 0:
		w.addKey(indent, key)
		w.entries(path, indent+"  ", oldMap, newMap, resource.KeysOfBoth(oldMap, newMap))
	case len(oldList) > 0 && len(newList) > 0:
		w.addKey(indent, key)
		for _, i := range pairItems(oldList, newList) {
			w.item(path.item(i.name), indent, i.sides)
		}
	default:
		w.replace(path, indent, s, func(value any) any { return resource.Tree{key: value} })
	}
}

// addKey writes a key without its value.
func (w *blockWriter) addKey(indent, key string) {
	lines := w.yaml(indent, resource.Tree{key: nil})
	last := len(lines) - 1
	lines[last] = strings.TrimSuffix(lines[last], " null")
	w.addLines(textdiff.Same, nil, lines...)
}

// replace writes a value that is not looked into. Only a text is compared line by line.
func (w *blockWriter) replace(path Path, indent string, s sides, wrap func(any) any) {
	_, wasText := s.before.(string)
	_, isText := s.after.(string)
	if wasText && isText {
		before := strings.Join(w.yaml(indent, wrap(s.before)), "\n")
		after := strings.Join(w.yaml(indent, wrap(s.after)), "\n")
		for _, line := range textdiff.Lines(before, after, -1) {
			w.addLines(line.Op, path, line.Text)
		}
		return
	}
	if !s.added {
		w.add(textdiff.Removed, path, indent, wrap(s.before))
	}
	if !s.removed {
		w.add(textdiff.Added, path, indent, wrap(s.after))
	}
}

func (w *blockWriter) item(path Path, indent string, s sides) {
	if s.same() {
		w.add(textdiff.Same, path, indent, []any{s.after})
		return
	}
	before, wasMap := s.before.(resource.Tree)
	after, isMap := s.after.(resource.Tree)
	keys := resource.KeysOfBoth(before, after)
	// The dash goes on a line that both sides have: the name, if there is one.
	isSame := func(key string) bool { return entryOf(before, after, key).same() }
	first := slices.IndexFunc(keys, func(key string) bool { return key == "name" && isSame(key) })
	if first < 0 {
		first = slices.IndexFunc(keys, isSame)
	}
	start := len(w.blocks)
	if first < 0 {
		w.replace(path, indent, s, func(value any) any { return []any{value} })
	} else {
		w.add(textdiff.Same, path, indent, []any{resource.Tree{keys[first]: after[keys[first]]}})
		w.entries(path, indent+"  ", before, after, slices.Delete(keys, first, first+1))
	}
	if wasMap || isMap {
		keepWhole(w.blocks[start:])
	}
}

// keepWhole shows all of a list item, unless its changes are all in items within it.
func keepWhole(blocks []block) {
	const page = 60
	lines := 0
	changed := false
	for i, b := range blocks {
		lines += len(b.lines)
		changed = changed || b.op != textdiff.Same && !b.inItem
		blocks[i].inItem = true
	}
	if !changed || lines > page {
		return
	}
	for i := range blocks {
		blocks[i].shown = true
	}
}

// showContext shows the unchanged blocks on one side of a change, as far as they fit.
func (w *blockWriter) showContext(from, step, lines int) {
	for i := from + step; i >= 0 && i < len(w.blocks) && w.blocks[i].op == textdiff.Same; i += step {
		lines -= len(w.blocks[i].lines)
		if lines < 0 {
			return
		}
		w.blocks[i].shown = true
	}
}

func (w *blockWriter) sections() []Section {
	var sections []Section
	for i, b := range w.blocks {
		if i == 0 || b.shown != w.blocks[i-1].shown {
			sections = append(sections, Section{IsHunk: b.shown})
		}
		section := &sections[len(sections)-1]
		section.Lines = slices.Grow(section.Lines, len(b.lines))
		for _, text := range b.lines {
			section.Lines = append(section.Lines, Line{b.op, text})
		}
		switch last := len(section.paths) - 1; {
		case len(b.path) == 0:
		case last >= 0 && section.paths[last][0] == b.path[0]:
			section.paths[last] = shared(section.paths[last], b.path)
		default:
			section.paths = append(section.paths, b.path)
		}
	}
	return sections
}
