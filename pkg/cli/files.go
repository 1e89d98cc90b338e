package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/natefinch/atomic"
	"sigs.k8s.io/yaml"

	"github.com/davit-deploy/davit/pkg/deploy"
)

// checkFiles finds the commonest reason that a file cannot be written before anything is deployed.
func (f *deployFlags) checkFiles() error {
	for _, path := range []string{f.metadataFile, f.inventoryFile} {
		if path == "" || standardStream(path) != nil {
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

// replaceFile replaces a regular file, and adds to a stream.
func replaceFile(path string, content []byte) (err error) {
	stream := standardStream(path)
	switch {
	case stream != nil:
		_, err = stream.Write(content)
	case isStream(path):
		err = appendTo(path, content)
	default:
		err = writeAtomically(path, content)
	}
	if err != nil {
		return fmt.Errorf("Writing %s: %w", path, err)
	}
	return nil
}

// standardStream returns stdout or stderr if the path leads to it, which may be a job's log file.
func standardStream(path string) *os.File {
	named, _ := os.Stat(path) // SameFile takes nil
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		open, _ := stream.Stat()
		if path == stream.Name() || os.SameFile(named, open) {
			return stream
		}
	}
	return nil
}

var descriptorPath = regexp.MustCompile(`^/(dev|proc/\w+)/fd/\d+$`)

// isStream reports whether the path names a pipe, a device or an open file descriptor.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (!info.Mode().IsRegular() || descriptorPath.MatchString(path))
}

func appendTo(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

// writeAtomically lets a reader see the old content or the new, never a part.
func writeAtomically(path string, content []byte) error {
	_, err := os.Stat(path)
	existed := err == nil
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

// document is what commands print for programs to read.
type document interface {
	deploy.Inventory | []listedOutput | listedOutput | statusDocument | []deploy.Revision | deploy.Revision |
		[]listedApp | []inspectedResource
}

// encode takes "json" or "yaml".
func encode[T document](document T, format string) ([]byte, error) {
	if format == "yaml" {
		return yaml.Marshal(document)
	}
	content, err := json.MarshalIndent(document, "", "  ")
	return append(content, '\n'), err
}
