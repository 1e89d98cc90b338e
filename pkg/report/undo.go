package report

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// objectBefore returns the object of an update as it would be without the fields that change.
func (c *changeJSON) objectBefore() (resource.Tree, error) {
	tree, err := c.object()
	if err != nil {
		return nil, err
	}
	for _, field := range c.Fields {
		before, err := decode(field.Before)
		if err != nil {
			return nil, err
		}
		if !restore(tree, parsePath(field.Path), before, field.Before != nil) {
			return nil, fmt.Errorf("The expected plan is damaged: the object of %s has no place for the field %q", c.Ref, field.Path)
		}
	}
	return tree, nil
}

// restore sets or removes a field in place, and makes the maps that lead to it. It reports false if that cannot be done.
func restore(parent any, path resource.Path, value any, existed bool) bool {
	if len(path) == 0 {
		return false
	}
	part := path[0]
	if part.InList() {
		items, _ := parent.([]any)
		if part.Index >= len(items) {
			return false
		}
		if len(path) > 1 {
			return restore(items[part.Index], path[1:], value, existed)
		}
		items[part.Index] = value
		return true
	}
	entries, _ := parent.(resource.Tree)
	switch {
	case entries == nil:
		return false
	case len(path) > 1:
		if entries[part.Key] == nil {
			entries[part.Key] = resource.Tree{}
		}
		return restore(entries[part.Key], path[1:], value, existed)
	case existed:
		entries[part.Key] = value
	default:
		delete(entries, part.Key)
	}
	return true
}

var pathPart = regexp.MustCompile(`^(?:\[(\d{1,9})\]|\[("(?:[^"\\]|\\.)*")\]|\.?([^.\[]+))`)

// parsePath reads what Path.String wrote. It returns nil for anything else.
func parsePath(text string) resource.Path {
	var path resource.Path
	for text != "" {
		match := pathPart.FindStringSubmatch(text)
		if match == nil {
			return nil
		}
		text = strings.TrimPrefix(text, match[0])
		index, notIndex := strconv.Atoi(match[1])
		key, notQuoted := strconv.Unquote(match[2])
		switch {
		case notIndex == nil:
			path = append(path, resource.IndexPart(index))
		case notQuoted == nil:
			path = append(path, resource.KeyPart(key))
		default:
			path = append(path, resource.KeyPart(match[3]))
		}
	}
	return path
}
