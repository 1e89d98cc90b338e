package resource

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"go.yaml.in/yaml/v2"
)

// YAML returns a tree value as kubectl prints it: sorted keys, list dashes level with their key.
func YAML(value any) ([]byte, error) {
	w := yamlWriter{out: make([]byte, 0, 512)}
	if isFilled(value) && w.collection(value, 0) {
		return w.out, nil
	}
	return yaml.Marshal(value)
}

// yamlWriter writes ordinary documents byte for byte as the library does, which allocates some
// 700 bytes for each value. Its methods report false at anything that takes judgement, such as
// text beyond ASCII, and the library then writes the map entry that holds it.
type yamlWriter struct{ out []byte }

const (
	// foldColumn is where the library starts to break lines at spaces.
	foldColumn = 80
	// longestKey is the longest that the library writes without a "?".
	longestKey = 128
)

// isFilled reports whether a value is a map or a list that is not empty.
func isFilled(value any) bool {
	tree, _ := value.(Tree)
	list, _ := value.([]any)
	return len(tree) > 0 || len(list) > 0
}

func (w *yamlWriter) write(text string) { w.out = append(w.out, text...) }

func (w *yamlWriter) column() int { return len(w.out) - 1 - bytes.LastIndexByte(w.out, '\n') }

// indent moves on to a column, unless a list's dash has led there.
func (w *yamlWriter) indent(column int) {
	for range column - w.column() {
		w.write(" ")
	}
}

func (w *yamlWriter) collection(value any, indent int) bool {
	if tree, isMap := value.(Tree); isMap {
		return w.entries(tree, indent)
	}
	list, _ := value.([]any)
	for _, item := range list {
		w.indent(indent)
		w.write("- ")
		if !w.value(item, indent+2) {
			return false
		}
	}
	return true
}

func (w *yamlWriter) entries(tree Tree, indent int) bool {
	keys := make([]string, 0, 16)
	for key := range tree {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, compareKeys)
	for i, key := range keys {
		if !isPrintableASCII(key) || i > 0 && differInNumber(keys[i-1], key) {
			return false // the library may have another order
		}
	}
	for _, key := range keys {
		w.indent(indent)
		start := len(w.out)
		if w.entry(key, tree[key], indent) {
			continue
		}
		w.out = w.out[:start]
		if !w.entryByLibrary(key, tree[key], indent) {
			return false
		}
	}
	return true
}

func (w *yamlWriter) entry(key string, value any, indent int) bool {
	if len(key) > longestKey || !w.line(key) {
		return false
	}
	if isFilled(value) {
		w.write(":\n")
	} else {
		w.write(": ")
	}
	if _, isList := value.([]any); isList {
		return w.value(value, indent)
	}
	return w.value(value, indent+2)
}

// entryByLibrary nests an entry as deep as it stands, as where the library folds a line depends on that.
func (w *yamlWriter) entryByLibrary(key string, value any, indent int) bool {
	const deepest = 32 // below that, nesting each entry costs more than writing their ancestor once
	depth := indent / 2
	if depth > deepest {
		return false
	}
	nested := Tree{key: value}
	for range depth {
		nested = Tree{"a": nested}
	}
	text, err := yaml.Marshal(nested)
	// A block that ends in U+2028 has no newline, by which the next entry would find its column.
	if err != nil || !bytes.HasSuffix(text, []byte("\n")) {
		return false
	}
	for range depth {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	w.out = append(w.out, text[indent:]...)
	return true
}

// value ends the line. The indent is that of any further lines.
func (w *yamlWriter) value(value any, indent int) bool {
	if isFilled(value) {
		return w.collection(value, indent)
	}
	switch value := value.(type) {
	case string:
		if strings.Contains(value, "\n") {
			return w.block(value, indent)
		}
		if isSentence(value) {
			w.sentence(value, indent)
		} else if !w.line(value) {
			return false
		}
	case int64:
		w.out = strconv.AppendInt(w.out, value, 10)
	case Tree, []any, bool, nil:
		w.out = AppendJSON(w.out, value)
	default:
		return false
	}
	w.write("\n")
	return true
}

// line writes a string that stays on its line.
func (w *yamlWriter) line(text string) bool {
	if !isPrintableASCII(text) {
		return false
	}
	if !isSurelyPlain(text) {
		text = spelling(text)
	}
	lastSpace := strings.LastIndexByte(text, ' ')
	if text == "" || lastSpace >= 0 && w.column()+lastSpace > foldColumn {
		return false
	}
	w.write(text)
	return true
}

// isSentence reports whether text is single-spaced words, like most of a CRD's descriptions.
func isSentence(text string) bool {
	return strings.Contains(text, " ") && isLetter(text[0]) && !strings.HasSuffix(text, " ") && !strings.Contains(text, "  ") && isPrintableASCII(text)
}

// sentence breaks the line at each space past foldColumn.
func (w *yamlWriter) sentence(text string, indent int) {
	if !isSurelyPlain(text) {
		text = "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	for {
		word, rest, more := strings.Cut(text, " ")
		w.write(word)
		switch {
		case !more:
			return
		case w.column() > foldColumn:
			w.write("\n")
			w.indent(indent)
		default:
			w.write(" ")
		}
		text = rest
	}
}

// block writes a "|" block, unless its white space calls for quotes or for more in its header.
func (w *yamlWriter) block(text string, indent int) bool {
	body, endsLine := strings.CutSuffix(text, "\n")
	if body == "" || body != strings.TrimSpace(body) || strings.Contains(body, " \n") {
		return false
	}
	if endsLine {
		w.write("|\n")
	} else {
		w.write("|-\n")
	}
	for line := range strings.SplitSeq(body, "\n") {
		if !isPrintableASCII(line) {
			return false
		}
		if line != "" {
			w.indent(indent)
		}
		w.write(line)
		w.write("\n")
	}
	return true
}

func isPrintableASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

func isLetter(c byte) bool { return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' }

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// yamlWords can be read as a boolean or as null.
var yamlWords = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}

// isSurelyPlain reports whether printable text is one of the many that obviously need no quotes.
func isSurelyPlain(text string) bool {
	if text == "" || !isLetter(text[0]) && text[0] != '/' {
		return false
	}
	if len(text) <= len("false") && slices.Contains(yamlWords, strings.ToLower(text)) {
		return false
	}
	last := text[len(text)-1]
	return last != ' ' && last != ':' && !strings.Contains(text, ": ") && !strings.Contains(text, " #")
}

// spellings has the library's answers for short strings, which recur.
var (
	spellings     sync.Map
	spellingCount atomic.Int64
)

// spelling returns how the library writes a string, or "" if that takes several lines.
func spelling(text string) string {
	const maxLength, maxCount = 64, 4096
	if known, found := spellings.Load(text); found {
		return known.(string)
	}
	document, _ := yaml.Marshal(text) // a string cannot fail
	spelled, rest, _ := strings.Cut(string(document), "\n")
	if rest != "" {
		return ""
	}
	if len(text) > maxLength {
		return spelled
	}
	if spellingCount.Add(1)%maxCount == 0 {
		spellings.Clear()
	}
	spellings.Store(text, spelled)
	return spelled
}

// firstDifference returns the first bytes in which two keys differ, with 0 for the end of a key.
func firstDifference(a, b string) (inA, inB byte) {
	at := 0
	for at < len(a) && at < len(b) && a[at] == b[at] {
		at++
	}
	if at < len(a) {
		inA = a[at]
	}
	if at < len(b) {
		inB = b[at]
	}
	return inA, inB
}

// compareKeys puts letters after all other characters, as the library does.
func compareKeys(a, b string) int {
	inA, inB := firstDifference(a, b)
	switch {
	case isLetter(inA) == isLetter(inB):
		return cmp.Compare(inA, inB)
	case isLetter(inA):
		return 1
	}
	return -1
}

// differInNumber reports whether the library may order two keys by the value of a number in them.
func differInNumber(a, b string) bool {
	inA, inB := firstDifference(a, b)
	return inA != 0 && !isLetter(inB) && (isDigit(inA) || isDigit(inB))
}
