package manifest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

type folderWalk struct {
	files, warnings []string
	// visited has the real path of each folder entered: true while the walk is still inside it.
	visited map[string]bool
}

// listFolder returns the manifests below a folder, sorted bytewise.
func listFolder(folder string) (files, warnings []string, err error) {
	walk := folderWalk{visited: map[string]bool{}}
	if err := walk.enter(folder); err != nil {
		return nil, nil, err
	}
	slices.SortFunc(walk.files, func(a, b string) int { return strings.Compare(filepath.ToSlash(a), filepath.ToSlash(b)) })
	return walk.files, walk.warnings, nil
}

func (w *folderWalk) enter(folder string) error {
	target, err := realPath(folder)
	if err != nil {
		return err
	}
	inside, seen := w.visited[target]
	if inside {
		return fmt.Errorf("%s: this link leads back to a folder that holds it", folder)
	}
	if seen {
		return nil
	}
	w.visited[target] = true
	defer func() { w.visited[target] = false }()

	entries, err := os.ReadDir(target)
	if err != nil {
		return err
	}
	// A mounted ConfigMap or Secret keeps its revisions in "..<time>" folders, and links to the
	// current files through "..data".
	mounted := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Name() == "..data" && entry.Type() == fs.ModeSymlink
	})
	for _, entry := range entries {
		if mounted && strings.HasPrefix(entry.Name(), "..") {
			continue
		}
		if err := w.visit(filepath.Join(folder, entry.Name()), entry.Type()); err != nil {
			return err
		}
	}
	return nil
}

func (w *folderWalk) visit(path string, mode fs.FileMode) error {
	isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
	if mode == fs.ModeSymlink {
		info, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) && !isManifest {
			w.warnings = append(w.warnings, path+": skipped, as this link leads nowhere")
			return nil
		}
		if err != nil {
			return err
		}
		mode = info.Mode()
	}
	switch {
	case mode.IsDir():
		return w.enter(path)
	case isManifest && !mode.IsRegular():
		return fmt.Errorf("%s: not a regular file", path)
	case isManifest:
		w.files = append(w.files, path)
	}
	return nil
}

func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}
