package config

import (
	_ "embed" // for the default rules
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/davit-deploy/davit/pkg/manifest"
	"github.com/davit-deploy/davit/pkg/resource"
)

const (
	apiGroup     = "kapp.k14s.io"
	apiVersion   = apiGroup + "/v1alpha1"
	configMapKey = "config.yml"
)

//go:embed defaults.yaml
var defaultYAML string

// DefaultYAML returns the default rules as a Config document.
func DefaultYAML() string { return defaultYAML }

// Default returns the default rules.
func Default() *Config { return defaults() }

var defaults = sync.OnceValue(func() *Config {
	cfg, err := parse("deploy-config", defaultYAML, true)
	if err != nil {
		panic(fmt.Sprintf("the default rules do not compile: %v", err))
	}
	return cfg
})

// parse compiles a text that holds one Config.
func parse(name, text string, isDefault bool) (*Config, error) {
	input, err := manifest.Parse(name, []byte(text))
	if err != nil {
		return nil, err
	}
	objects := input.Objects()
	if len(objects) != 1 {
		return nil, errors.New("expected one document")
	}
	cfg := &Config{scripts: newScriptRunner()}
	return cfg, cfg.add(objects[0], isDefault)
}

// Extract compiles the Configs among the objects, in order, after the defaults. It returns the objects
// to deploy, which include a labelled ConfigMap that holds a Config.
func Extract(objects []*resource.Object) (rest []*resource.Object, cfg *Config, err error) {
	cfg = new(*Default())
	cfg.scripts = newScriptRunner()
	rest = make([]*resource.Object, 0, len(objects))
	for _, obj := range objects {
		if IsDocument(obj) {
			err = cfg.add(obj, false)
		} else {
			rest = append(rest, obj)
			if _, labelled := obj.Label(resource.LabelConfig); labelled && obj.GroupKind() == resource.ConfigMap {
				err = cfg.addConfigMap(obj)
			}
		}
		if err != nil {
			return nil, nil, fmt.Errorf("Parsing resource '%s' as kapp config: %w", obj, err)
		}
	}
	if err := cfg.checkAwaited(rest); err != nil {
		return nil, nil, err
	}
	return rest, cfg, nil
}

func (c *Config) addConfigMap(obj *resource.Object) error {
	input, err := manifest.ParseField(obj, "data", configMapKey)
	if err != nil {
		return err
	}
	objects := input.Objects()
	if len(objects) != 1 {
		return fmt.Errorf("%s: a ConfigMap with the label %s must hold one Config in data[%q], but has %d documents there",
			obj.Origin().At(resource.NewPath("data", configMapKey)), resource.LabelConfig, configMapKey, len(objects))
	}
	return c.add(objects[0], false)
}

// UserMasksJSON returns the user's mask rules as a sorted JSON list for ParseMasks, or "" if there are none.
func (c *Config) UserMasksJSON() string {
	var texts []string
	for _, mask := range c.MaskRules {
		if !mask.Default {
			texts = append(texts, mask.text)
		}
	}
	if texts == nil {
		return ""
	}
	slices.Sort(texts)
	return "[" + strings.Join(slices.Compact(texts), ",") + "]"
}

// ParseMasks compiles what UserMasksJSON returned.
func ParseMasks(stored string) ([]PathRule, error) {
	if stored == "" {
		return nil, nil
	}
	cfg, err := parse("stored masks", fmt.Sprintf(`{"apiVersion":%q,"kind":"Config",%q:%s}`, apiVersion, masksKey, stored), false)
	if err != nil {
		return nil, fmt.Errorf("Parsing the mask rules stored with the app: %w", err)
	}
	return cfg.MaskRules, nil
}
