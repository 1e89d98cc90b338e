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
	// visited has each folder entered. Files have no comparable identity, so the folders are grouped
	// by modification time, which keeps the search with os.SameFile short.
	visited map[int64][]*visitedFolder
}

type visitedFolder struct {
	info fs.FileInfo
	// finished is false while the walk is still inside the folder.
	finished bool
}

// listFolder returns the manifests below a folder, sorted bytewise.
func listFolder(folder string) (files, warnings []string, err error) {
	walk := folderWalk{visited: map[int64][]*visitedFolder{}}
	if err := walk.enter(folder); err != nil {
		return nil, nil, err
	}
	slices.SortFunc(walk.files, func(a, b string) int { return strings.Compare(filepath.ToSlash(a), filepath.ToSlash(b)) })
	return walk.files, walk.warnings, nil
}

func (w *folderWalk) enter(folder string) error {
	info, err := os.Stat(folder)
	if err != nil {
		return err
	}
	modified := info.ModTime().UnixNano()
	for _, earlier := range w.visited[modified] {
		if !os.SameFile(earlier.info, info) {
			continue
		}
		if !earlier.finished {
			return fmt.Errorf("%s: this link leads back to a folder that holds it", folder)
		}
		return nil
	}
	current := &visitedFolder{info: info}
	w.visited[modified] = append(w.visited[modified], current)
	defer func() { current.finished = true }()

	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	// A mounted ConfigMap or Secret keeps its revisions in "..<time>" folders, and links to the
	// current files through "..data".
	mounted := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Name() == "..data" && isLink(entry.Type())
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
	if isLink(mode) {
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
	case isManifest && mode&(fs.ModeNamedPipe|fs.ModeSocket|fs.ModeDevice) != 0:
		return fmt.Errorf("%s: not a regular file", path)
	case isManifest:
		w.files = append(w.files, path)
	}
	return nil
}

// isLink reports whether a folder entry may lead elsewhere. Go reports a Windows junction as irregular.
func isLink(mode fs.FileMode) bool { return mode&(fs.ModeSymlink|fs.ModeIrregular) != 0 }
