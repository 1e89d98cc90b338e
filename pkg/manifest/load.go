package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
)

// loader gets the bytes of each source, within the limit on their total size.
type loader struct {
	stdin io.Reader
	// remaining is how many more bytes may be read.
	remaining int64
	texts     []*text
	warnings  []string
}

func (l *loader) loadAll(ctx context.Context, sources []string) error {
	for _, source := range sources {
		var err error
		switch {
		case source == "-":
			err = l.loadStdin()
		case isURL(source):
			err = l.loadURL(ctx, source)
		default:
			err = l.loadPath(source)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isURL(source string) bool {
	scheme, _, found := strings.Cut(source, "://")
	return found && !strings.ContainsAny(scheme, `/\`)
}

func (l *loader) loadStdin() error {
	if l.stdin == nil {
		return errors.New("Expected stdin to be available, and '-' to be given only once")
	}
	stdin := l.stdin
	l.stdin = nil
	return l.add(&text{source: "stdin", name: "stdin", stream: true}, stdin, 0)
}

func (l *loader) loadPath(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return l.loadFile(path)
	}
	files, warnings, err := listFolder(path)
	if err != nil {
		return err
	}
	l.warnings = append(l.warnings, warnings...)
	for _, file := range files {
		if err := l.loadFile(file); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) loadFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	text := fileText(path, nil)
	text.stream = info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
	return l.add(text, file, info.Size())
}

func (l *loader) loadURL(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, urlTimeout, fmt.Errorf("no complete answer within %s", urlTimeout))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return errors.New("Expected a well-formed http:// or https:// URL (the one given is not shown, as it may hold credentials)")
	}
	name := (&url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host, Path: request.URL.Path}).String()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		// The outer error repeats the whole URL.
		if outer, ok := errors.AsType[*url.Error](err); ok {
			err = outer.Err
		}
		if strings.Contains(err.Error(), "Location header") {
			err = errors.New("redirected to a malformed URL")
		}
		return fmt.Errorf("Requesting URL '%s': %w", name, err)
	}
	defer response.Body.Close()
	if status := response.StatusCode; status < 200 || status > 299 {
		return fmt.Errorf("Requesting URL '%s': %d %s", name, status, http.StatusText(status))
	}
	return l.add(&text{source: "HTTP URL '" + name + "'", name: name, stream: true}, response.Body, max(response.ContentLength, 0))
}

// add reads content to its end. size is what it is expected to hold, or 0 if that is unknown.
func (l *loader) add(text *text, content io.Reader, size int64) error {
	if size > l.remaining {
		return inputTooLarge(text.name)
	}
	var err error
	content = io.LimitReader(content, l.remaining+1)
	if size == 0 {
		text.data, err = io.ReadAll(content)
	} else {
		buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
		_, err = buffer.ReadFrom(content)
		text.data = buffer.Bytes()
	}
	if err != nil {
		return fmt.Errorf("Reading %s: %w", text.source, err)
	}
	l.remaining -= int64(len(text.data))
	if l.remaining < 0 {
		return inputTooLarge(text.name)
	}
	l.texts = append(l.texts, text)
	return nil
}
