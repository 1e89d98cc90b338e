package resource

import "go.yaml.in/yaml/v2"

// YAML returns a tree value as kubectl prints it: sorted keys, list dashes level with their key.
func YAML(value any) ([]byte, error) { return yaml.Marshal(value) }
