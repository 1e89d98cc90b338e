package consequence

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/treediff"
)

// Image is an image that comes, goes or changes. It lacks the side on which there is none.
type Image struct {
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// alone says that the resource has no other image, so that a tag is enough to tell which is meant.
	alone bool
}

// passedImage matches an image in an argument or a variable, as an operator is told what to run.
var passedImage = regexp.MustCompile(`^(?:--?[\w.-]+=)?((?:[a-z][\w.-]*(?::\d+)?/)+[\w.-]+(?::v?\d[\w.-]*|:[\w.-]+@sha256:\w+|@sha256:\w+))$`)

// takeImages pairs images by their place and, for containers that are renamed, by their repository.
func (e *Effects) takeImages(c Change) {
	if c.After == nil || !resource.Has(c.After.Tree(), "spec") || c.Ref.Key().GroupKind == resource.CRD {
		return
	}
	var removed, added []string
	e.take(func(field treediff.Field) bool {
		from := imageIn(field.Path, field.Before)
		to := imageIn(field.Path, field.After)
		if from != "" && to != "" {
			e.Images = append(e.Images, Image{From: from, To: to})
			return true
		}
		removed = appendImages(removed, field.Path.FromEnd(0), field.Before)
		added = appendImages(added, field.Path.FromEnd(0), field.After)
		return field.Path.FromEnd(0) == "image" && from+to != ""
	})
	if c.Before == nil {
		added = appendImages(nil, "", c.After.Tree()["spec"])
	}
	gone := missingFrom(added, removed)
	for _, to := range missingFrom(removed, added) {
		image := Image{To: to}
		if at := slices.IndexFunc(gone, func(from string) bool { return repository(from) == repository(to) }); at >= 0 {
			image.From = gone[at]
			gone = slices.Delete(gone, at, at+1)
		}
		e.Images = append(e.Images, image)
	}
	for _, from := range gone {
		e.Images = append(e.Images, Image{From: from})
	}
	e.Images = missingFrom(nil, e.Images)
	if len(e.Images) == 1 {
		all := missingFrom(nil, appendImages(nil, "", c.After.Tree()["spec"]))
		e.Images[0].alone = slices.Equal(all, []string{e.Images[0].To})
	}
}

// imageIn returns the image that a field's value names, or "".
func imageIn(path treediff.Path, value any) string {
	text, _ := value.(string)
	if path.FromEnd(0) == "image" && path.HasPrefix("spec") {
		return text
	}
	match := passedImage.FindStringSubmatch(text)
	if match == nil || endsInPort(text) && !strings.Contains(strings.ToLower(path.FromEnd(1)+" "+path.FromEnd(0)), "image") {
		return ""
	}
	return match[1]
}

// endsInPort reports whether what follows the last colon is likelier a port than a major version.
func endsInPort(text string) bool {
	const lowestUsualPort = 80
	port, err := strconv.ParseUint(text[strings.LastIndex(text, ":")+1:], 10, 16)
	return err == nil && port >= lowestUsualPort
}

// appendImages finds the texts under the key "image", at any depth.
func appendImages(images []string, key string, value any) []string {
	switch value := value.(type) {
	case string:
		if key == "image" && value != "" {
			return append(images, value)
		}
	case resource.Tree:
		for _, key := range resource.SortedKeys(value) {
			images = appendImages(images, key, value[key])
		}
	case []any:
		for _, item := range value {
			images = appendImages(images, "", item)
		}
	}
	return images
}

// repository returns an image without its tag and digest.
func repository(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		return image[:colon]
	}
	return image
}

// Size is a count of replicas, a request or a limit. It lacks the side on which it is not set.
type Size struct {
	// Name is like "replicas" or "memory limit".
	Name      string `json:"name"`
	Container string `json:"container,omitempty"`
	From      string `json:"from,omitempty"`
	To        string `json:"to,omitempty"`
}

func (e *Effects) takeSizes(c Change) {
	if count, known := replicasOf(c.After); known && c.Before == nil {
		e.Sizes = append(e.Sizes, Size{Name: "replicas", To: fmt.Sprint(count)})
	}
	if c.Ref.Key().GroupKind == resource.CRD {
		return
	}
	e.take(func(field treediff.Field) bool {
		size := Size{Name: sizeName(field.Path), From: quantity(field.Before), To: quantity(field.After)}
		if size.Name == "" || size.From+size.To == "" {
			return false
		}
		if strings.HasSuffix(strings.ToLower(field.Path.FromEnd(4)), "containers") {
			size.Container = field.Path.FromEnd(3)
		}
		e.Sizes = append(e.Sizes, size)
		return true
	})
}

func sizeName(path treediff.Path) string {
	name := path.FromEnd(0)
	switch {
	case !path.HasPrefix("spec"):
		return ""
	case len(path) == 2 && slices.Contains([]string{"replicas", "minReplicas", "maxReplicas"}, name):
		return name
	case path.FromEnd(2) == "resources" && (path.FromEnd(1) == "limits" || path.FromEnd(1) == "requests"):
		return name + " " + strings.TrimSuffix(path.FromEnd(1), "s")
	}
	return ""
}

func quantity(value any) string {
	switch value.(type) {
	case string, int64, float64:
		return fmt.Sprint(value)
	}
	return ""
}
