package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/natefinch/atomic"
	"sigs.k8s.io/yaml"

	"github.com/davit-deploy/davit/pkg/deploy"
)

// checkFiles finds the commonest reason that a file cannot be written before anything is deployed.
func (f *deployFlags) checkFiles() error {
	for _, path := range []string{f.metadataFile, f.inventoryFile} {
		if path == "" {
			continue
		}
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return fmt.Errorf("Writing %s: %w", path, err)
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return fmt.Errorf("Writing %s: it is a folder", path)
		}
	}
	return nil
}

func (f *deployFlags) writeFiles(metadata func() []byte, inventory func() deploy.Inventory) error {
	var errs []error
	if f.metadataFile != "" {
		errs = append(errs, replaceFile(f.metadataFile, metadata()))
	}
	if f.inventoryFile != "" {
		format := "yaml"
		if strings.EqualFold(filepath.Ext(f.inventoryFile), ".json") {
			format = "json"
		}
		content, err := encode(inventory(), format)
		if err == nil {
			err = replaceFile(f.inventoryFile, content)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// replaceFile lets a reader see the old content or the new, never a part.
func replaceFile(path string, content []byte) error {
	if err := writeAtomically(path, content); err != nil {
		return fmt.Errorf("Writing %s: %w", path, err)
	}
	return nil
}

func writeAtomically(path string, content []byte) error {
	info, err := os.Stat(path)
	existed := err == nil
	if existed && !info.Mode().IsRegular() {
		return os.WriteFile(path, content, 0o666) // a pipe or a device, such as /dev/stdout, must not be replaced
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		target = path
	}
	err = atomic.WriteFile(target, bytes.NewReader(content))
	if err != nil || existed {
		return err
	}
	return os.Chmod(target, 0o644)
}

// encode takes "json" or "yaml".
func encode[T deploy.Inventory | []listedOutput | listedOutput](document T, format string) ([]byte, error) {
	if format == "yaml" {
		return yaml.Marshal(document)
	}
	content, err := json.MarshalIndent(document, "", "  ")
	return append(content, '\n'), err
}
