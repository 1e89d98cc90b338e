package hooks

import (
	"encoding/base64"
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Written reports whether an install has written any of the app's own resources. Its chart is then
// rendered as an upgrade, in which it keeps the passwords that it has generated.
func Written(labelled []*resource.Object) bool {
	return slices.ContainsFunc(labelled, func(live *resource.Object) bool {
		return !live.Transient() && !Is(live) && live.GroupKind() != resource.CRD && live.GroupKind() != resource.Namespace
	})
}

func byKey(objects []*resource.Object) map[resource.Key]*resource.Object {
	index := make(map[resource.Key]*resource.Object, len(objects))
	for _, obj := range objects {
		index[obj.Key()] = obj
	}
	return index
}

// Outstanding returns what an unfinished install still needs although its chart leaves that out of
// an upgrade: install hooks, and resources that have not been written.
func Outstanding(asInstall, asUpgrade, labelled []*resource.Object) []*resource.Object {
	type identity struct {
		key         resource.Key
		template    string
		installHook bool
	}
	byName := func(obj *resource.Object) identity {
		return identity{key: obj.Key(), installHook: RunsOn(obj, Install)}
	}
	// An object with a random name is known by its template.
	byTemplate := func(obj *resource.Object) identity {
		return identity{key: resource.Key{GroupKind: obj.GroupKind()}, template: obj.Origin().File, installHook: RunsOn(obj, Install)}
	}
	inInstall := byKey(asInstall)
	rendered := map[identity]bool{}
	for _, obj := range asUpgrade {
		rendered[byName(obj)] = true
		if inInstall[obj.Key()] == nil {
			rendered[byTemplate(obj)] = true
		}
	}
	inUpgrade := byKey(asUpgrade)
	live := byKey(labelled)
	return slices.DeleteFunc(slices.Clone(asInstall), func(obj *resource.Object) bool {
		needed := RunsOn(obj, Install) || !Is(obj) && live[obj.Key()] == nil
		renamed := inUpgrade[obj.Key()] == nil && rendered[byTemplate(obj)]
		return !needed || rendered[byName(obj)] || renamed
	})
}

// MayInstallAgain reports whether an install has resources left to write, and changes none of the
// Secrets that it has written. A chart may fail to render an upgrade until those resources exist.
func MayInstallAgain(asInstall, labelled []*resource.Object) bool {
	live := byKey(labelled)
	unwritten := false
	for _, obj := range asInstall {
		switch current := live[obj.Key()]; {
		case Is(obj):
		case current == nil:
			unwritten = true
		case obj.GroupKind() == resource.Secret && !holdsValuesOf(current, obj):
			return false
		}
	}
	return unwritten
}

func holdsValuesOf(live, secret *resource.Object) bool {
	for _, field := range []string{"data", "stringData"} {
		for key := range resource.Map(secret.Tree(), field) {
			value := resource.String(secret.Tree(), field, key)
			if field == "stringData" {
				value = base64.StdEncoding.EncodeToString([]byte(value))
			}
			if value != resource.String(live.Tree(), "data", key) {
				return false
			}
		}
	}
	return true
}
