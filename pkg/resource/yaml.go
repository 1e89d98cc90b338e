package resource

import yaml "sigs.k8s.io/yaml/goyaml.v2"

// YAML returns a tree value as kubectl prints it: sorted keys, list dashes level with their key.
func YAML(value any) ([]byte, error) { return yaml.Marshal(value) }
