package manifest

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
)

// The YAML library makes a node of 160 bytes for each item of a list such as [0,0,0], where the JSON
// reader shares the nodes of equal items. So the long lists that are valid JSON are taken out of
// the text, and their items are put back once the library has parsed the rest.

// longList is the size in bytes from which a list is taken out.
const longList = 16 << 10

// listAnchor starts the anchors of the empty lists. A text that has it is left alone.
const listAnchor = "davit-long-list-"

// withJSONLists returns the roots of a chunk's documents. It reports false if the chunk has no long
// lists, if one was only text in a string or a comment, or if there is an error to be told by the usual way.
func (c *chunk) withJSONLists() ([]*yaml.Node, bool) {
	rest, lists := takeOutLists(c.data)
	if len(lists) == 0 || bytes.Contains(c.data, []byte(listAnchor)) {
		return nil, false
	}
	var roots []*yaml.Node
	for root, err := range yamlDocuments(rest) {
		if err != nil {
			return nil, false
		}
		roots = append(roots, root)
	}
	for _, root := range roots {
		putBackLists(root, lists)
	}
	return roots, len(lists) == 0
}

// takeOutLists empties the long JSON lists, keeps the number of lines, and returns the lists by their anchors.
func takeOutLists(data []byte) (rest []byte, lists map[string][]byte) {
	lists = map[string][]byte{}
	decoder := new(jsontext.Decoder)
	copied := 0
	for offset := 0; len(data)-offset >= longList; {
		next := bytes.Index(data[offset:], []byte(" ["))
		if next < 0 {
			break
		}
		start := offset + next + 1
		decoder.Reset(bytes.NewBuffer(data[start:]), jsontext.AllowDuplicateNames(true))
		err := decoder.SkipValue()
		// Going on from where the decoder stopped keeps the time linear.
		offset = start + max(1, int(decoder.InputOffset()))
		list := data[start:offset]
		if err != nil || len(list) < longList || !readsAlikeAsYAML(list) {
			continue
		}
		anchor := listAnchor + strconv.Itoa(len(lists))
		lists[anchor] = list
		rest = append(rest, data[copied:start]...)
		rest = fmt.Appendf(rest, "&%s [%s]", anchor, bytes.Repeat([]byte("\n"), bytes.Count(list, []byte("\n"))))
		copied = offset
	}
	if len(lists) == 0 {
		return data, nil
	}
	return append(rest, data[copied:]...), lists
}

// readsAlikeAsYAML leaves to the library the escapes and characters on which JSON and YAML can disagree.
func readsAlikeAsYAML(list []byte) bool {
	return !bytes.ContainsFunc(list, func(r rune) bool { return r > '~' || r == '\\' || r == '\t' })
}

// putBackLists fills the empty lists at and below a node, and deletes from lists those that it found.
func putBackLists(node *yaml.Node, lists map[string][]byte) {
	list, found := lists[node.Anchor]
	if !found {
		for _, child := range node.Content {
			putBackLists(child, lists)
		}
		return
	}
	reader := newJSONReader(list, node.Line)
	parsed, err := reader.value()
	if err == nil {
		delete(lists, node.Anchor)
		node.Anchor = ""
		node.Content = parsed.Content
	}
}
