package consequence

import (
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Reader is a workload whose Pods keep running while a ConfigMap or a Secret that they read changes.
type Reader struct {
	Workload resource.Ref `json:"workload"`
	Pods     int64        `json:"pods"`
	// Through is "env" or "subPath", which keep the old value, or "volume", whose files change in place.
	Through string `json:"through"`

	// ofVersioned says that what it reads is versioned already, and changes in place all the same.
	ofVersioned bool
}

// The ways to read a value.
const (
	throughEnv     = "env"
	throughSubPath = "subPath"
	throughVolume  = "volume"
)

// StaleReaders returns, by the position of a change to a ConfigMap or a Secret, the Pods that read
// what it changes and do not restart.
func StaleReaders(p Plan) map[int][]Reader {
	changed := map[resource.Key]int{}
	for at, change := range p.Changes {
		if (change.Action.writes() || change.Action == Delete) && len(change.DataKeys) > 0 {
			changed[change.Ref.Key()] = at
		}
	}
	if len(changed) == 0 {
		return nil
	}
	readers := map[int][]Reader{}
	for _, workload := range survivors(p) {
		through := map[int]string{}
		for _, use := range usesOf(workload.live) {
			at, found := changed[use.source]
			if found && use.goesStale(p.Changes[at]) && (through[at] == "" || through[at] == throughVolume) {
				through[at] = use.through
			}
		}
		for at, way := range through {
			source := p.Changes[at].After
			versioned := source != nil && source.HasAnnotation(resource.AnnotationVersioned)
			readers[at] = append(readers[at], Reader{Workload: workload.live.Ref(), Pods: workload.pods, Through: way, ofVersioned: versioned})
		}
	}
	return readers
}

// survivor is a workload with Pods that outlive the plan.
type survivor struct {
	live *resource.Object
	pods int64
}

func survivors(p Plan) []survivor {
	var all []survivor
	for _, change := range p.Changes {
		if change.Live == nil || change.Action == Create || change.Action == RunHook || !slices.Contains(longRunning, change.Live.GroupKind()) {
			continue
		}
		pods := podCount(change.Live)
		if affected := podsOf(change); affected != nil {
			pods -= affected.Restarted + affected.Stopped
		}
		all = append(all, survivor{change.Live, pods})
	}
	for _, kind := range longRunning {
		for _, live := range p.Unchanged(kind) {
			all = append(all, survivor{live, podCount(live)})
		}
	}
	all = slices.DeleteFunc(all, func(s survivor) bool { return s.pods == 0 })
	slices.SortFunc(all, func(a, b survivor) int { return a.live.Ref().Compare(b.live.Ref()) })
	return all
}

// use is one place in a Pod that reads a ConfigMap or a Secret.
type use struct {
	source resource.Key
	// keys is nil for all of them.
	keys    []string
	through string
	// optional says that a Pod starts without the source. If not, it also needs the required keys.
	optional bool
	required []string
}

// goesStale leaves out a Pod that needs what comes or goes: it is not running yet, or is told of as blocked.
func (u use) goesStale(c Change) bool {
	return u.reads(c.DataKeys) && (u.optional || c.Action != Create && c.Action != Delete)
}

func (u use) reads(keys []string) bool {
	return u.keys == nil || slices.ContainsFunc(u.keys, func(key string) bool { return slices.Contains(keys, key) })
}

// sourceFields says what a Pod calls its references to one kind.
var sourceFields = []struct {
	kind                    resource.GroupKind
	oneKey, allKeys, volume string
}{
	{resource.ConfigMap, "configMapKeyRef", "configMapRef", "configMap"},
	{resource.Secret, "secretKeyRef", "secretRef", "secret"},
}

func usesOf(workload *resource.Object) []use {
	spec := podSpec(workload)
	var uses []use
	for _, names := range sourceFields {
		add := func(reference resource.Tree, through string, keys []string) {
			if name := resource.String(reference, "name") + resource.String(reference, "secretName"); name != "" {
				source := resource.Key{GroupKind: names.kind, Namespace: workload.Namespace(), Name: name}
				uses = append(uses, use{source, keys, through, resource.Bool(reference, "optional"), namedKeys(reference)})
			}
		}
		for _, container := range containersOf(spec) {
			for _, variable := range resource.Maps(container, "env") {
				reference := resource.Map(variable, "valueFrom", names.oneKey)
				add(reference, throughEnv, []string{resource.String(reference, "key")})
			}
			for _, source := range resource.Maps(container, "envFrom") {
				add(resource.Map(source, names.allKeys), throughEnv, nil)
			}
			for _, mount := range resource.Maps(container, "volumeMounts") {
				for _, source := range volumeSources(spec, resource.String(mount, "name")) {
					reference := resource.Map(source, names.volume)
					if through, keys, mounted := mountedKeys(reference, mount); mounted {
						add(reference, through, keys)
					}
				}
			}
		}
	}
	return uses
}

// namedKeys returns the keys that a reference asks for by name.
func namedKeys(reference resource.Tree) []string {
	var keys []string
	for _, item := range append(resource.Maps(reference, "items"), reference) {
		if key := resource.String(item, "key"); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

// volumeSources returns a volume and, if it is a projected one, its parts.
func volumeSources(spec resource.Tree, name string) []resource.Tree {
	for _, volume := range resource.Maps(spec, "volumes") {
		if resource.String(volume, "name") == name {
			return append(resource.Maps(volume, "projected", "sources"), volume)
		}
	}
	return nil
}

// mountedKeys reports false if a mount has none of the source's keys.
func mountedKeys(source, mount resource.Tree) (through string, keys []string, mounted bool) {
	subPath := resource.String(mount, "subPath")
	through = throughVolume
	if subPath != "" || resource.Has(mount, "subPathExpr") {
		through = throughSubPath
	}
	items := resource.Maps(source, "items")
	if len(items) == 0 && subPath != "" {
		return through, []string{subPath}, true
	}
	for _, item := range items {
		if strings.HasPrefix(resource.String(item, "path")+"/", subPath+"/") || subPath == "" {
			keys = append(keys, resource.String(item, "key"))
		}
	}
	return through, keys, len(items) == 0 || len(keys) > 0
}
