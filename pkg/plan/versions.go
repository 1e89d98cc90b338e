package plan

import (
	"cmp"
	"slices"

	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Version is one version of a versioned resource, which it names as the manifests do.
type Version struct {
	resource.Ref
	Number int `json:"number"`
}

type liveVersion struct {
	number int
	live   *resource.Object
}

// versions has the live versions of each base key, oldest first, and knows which is in use.
type versions struct {
	all   map[resource.Key][]liveVersion
	inUse map[resource.Key]int
}

func indexVersions(objects []*resource.Object) versions {
	index := versions{all: map[resource.Key][]liveVersion{}}
	for _, obj := range objects {
		if base, number, ok := prepare.SplitVersion(obj); ok {
			index.all[base] = append(index.all[base], liveVersion{number, obj})
		}
	}
	for _, list := range index.all {
		slices.SortFunc(list, func(a, b liveVersion) int { return cmp.Compare(a.number, b.number) })
	}
	return index
}

func (v versions) using(inUse []Version) versions {
	v.inUse = numbersOf(inUse)
	return v
}

func numbersOf(list []Version) map[resource.Key]int {
	numbers := make(map[resource.Key]int, len(list))
	for _, version := range list {
		numbers[version.Key()] = version.Number
	}
	return numbers
}

func (v versions) latest(base resource.Key) liveVersion {
	if list := v.all[base]; len(list) > 0 {
		return list[len(list)-1]
	}
	return liveVersion{}
}

func (v versions) newest(base resource.Key) *resource.Object { return v.latest(base).live }

// current is the newest version, unless a rollback has put an older one to use.
func (v versions) current(base resource.Key) liveVersion {
	for _, version := range v.all[base] {
		if version.number == v.inUse[base] {
			return version
		}
	}
	return v.latest(base)
}

func (v versions) currentVersions() []Version {
	var list []Version
	for base := range v.all {
		current := v.current(base)
		ref := current.live.Ref()
		ref.Name = base.Name
		list = append(list, Version{Ref: ref, Number: current.number})
	}
	slices.SortFunc(list, func(a, b Version) int { return a.Compare(b.Ref) })
	return list
}

// Current returns the objects with one version of each versioned resource: the one in use if that
// is known, and otherwise the newest.
func Current(objects []*resource.Object, inUse []Version) []*resource.Object {
	index := indexVersions(objects).using(inUse)
	return slices.DeleteFunc(slices.Clone(objects), func(obj *resource.Object) bool {
		base, _, versioned := prepare.SplitVersion(obj)
		return versioned && index.current(base).live != obj
	})
}

// Newest returns the objects without those that are older versions of a versioned resource.
func Newest(objects []*resource.Object) []*resource.Object { return Current(objects, nil) }

// NewestVersions returns the newest version of each versioned resource among the objects.
func NewestVersions(objects []*resource.Object) []Version {
	return indexVersions(objects).currentVersions()
}

// VersionsBefore returns the versions that were in use when the plan was made.
func (p *Plan) VersionsBefore() []Version {
	return indexVersions(p.Owned).using(p.request.VersionsInUse).currentVersions()
}

// Versions returns the versions that are in use once the plan is applied.
func (p *Plan) Versions() []Version {
	pruned := map[*resource.Object]bool{}
	for _, change := range p.Changes {
		pruned[change.Live] = change.Op == Delete
	}
	staying := slices.DeleteFunc(slices.Clone(p.Owned), func(obj *resource.Object) bool { return pruned[obj] })
	inUse := slices.Concat(p.request.VersionsInUse, NewestVersions(p.Declared))
	return indexVersions(slices.Concat(staying, p.Declared)).using(inUse).currentVersions()
}
