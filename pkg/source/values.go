package source

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/davit-deploy/davit/pkg/manifest"
	"github.com/davit-deploy/davit/pkg/resource"
)

// valuesFile is one --values argument.
type valuesFile struct {
	name string
	// preread says that davit has read the content for Helm: it can be read only once, or comes from a URL.
	preread bool
	content []byte
}

func readValues(ctx context.Context, names []string, stdin io.Reader) ([]valuesFile, error) {
	files := make([]valuesFile, len(names))
	for i, name := range names {
		if strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://") {
			content, err := manifest.Download(ctx, name)
			if err != nil {
				return nil, fmt.Errorf("Reading values: %w", err)
			}
			files[i] = valuesFile{name: name, preread: true, content: content}
			continue
		}
		info, err := os.Stat(name)
		files[i] = valuesFile{name: name, preread: name == "-" || err == nil && !info.Mode().IsRegular() && !info.IsDir()}
		if !files[i].preread {
			continue
		}
		files[i].content, err = readPipe(ctx, name, stdin)
		if err != nil {
			return nil, fmt.Errorf("Reading values '%s': %w", name, err)
		}
	}
	return files, nil
}

// readPipe abandons the read when the context ends, as a read from a pipe cannot be cancelled.
func readPipe(ctx context.Context, name string, stdin io.Reader) ([]byte, error) {
	buffer := &limitedBuffer{limit: manifest.MaxSize}
	copied := make(chan error, 1)
	go func() { copied <- copyPipe(buffer, name, stdin) }()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case err := <-copied:
		if buffer.full {
			return nil, fmt.Errorf("they are larger than the limit of %d MiB", manifest.MaxSize>>20)
		}
		if err == nil && buffer.content.Len() == 0 {
			return nil, errors.New("the pipe is empty, as if the program that writes to it had failed")
		}
		return buffer.content.Bytes(), err
	}
}

func copyPipe(to io.Writer, name string, stdin io.Reader) error {
	from := stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		from = file
	}
	if from == nil {
		return errors.New("stdin is not available, or '-' was given twice")
	}
	_, err := io.Copy(to, from)
	return err
}

// listItem quotes a value for a flag that Helm splits at commas.
func listItem(value string) string {
	var line bytes.Buffer
	_ = csv.NewWriter(&line).WriteAll([][]string{{value}}) // a buffer takes any write
	return strings.TrimSuffix(line.String(), "\n")
}

// When rendering fails, nothing tells which values were bound for a Secret. So a value is hidden if
// it is long enough to be a password, or if its key suggests one.
const passwordLength = 8

var secretKey = regexp.MustCompile(`(?i)pass|pw|secret|token|key|cred|auth|pin$|salt|licen[cs]e`)

// secretsUnder returns what may be secret in a value of a chart, given the path of keys that leads to it.
func secretsUnder(path string, value any) secretValues {
	var values secretValues
	switch value := value.(type) {
	case resource.Tree:
		for key, child := range value {
			values = append(values, secretsUnder(path+"."+key, child)...)
		}
	case []any:
		for _, item := range value {
			values = append(values, secretsUnder(path, item)...)
		}
	default:
		for _, text := range textsIn(value) {
			if len(text) >= passwordLength || secretKey.MatchString(path) {
				values = append(values, text)
			}
		}
	}
	return values
}

// word matches a value without the mark that makes YAML take it for an anchor, an alias or a tag.
var word = regexp.MustCompile(`[^\s*&!]\S*`)

// fromPlugin reports whether a plugin of Helm's fetches the file, as for secrets://, so that davit never sees its values.
func (f valuesFile) fromPlugin() bool { return !f.preread && strings.Contains(f.name, "://") }

func (f valuesFile) secrets() secretValues {
	content := f.content
	if !f.preread {
		content, _ = os.ReadFile(f.name) // Helm reports what cannot be read
	}
	var tree resource.Tree
	if yaml.Unmarshal(content, &tree) != nil {
		return append(credentialsIn(f.name), word.FindAllString(string(content), -1)...) // the parser's message may quote any of it
	}
	return append(secretsUnder("", tree), credentialsIn(f.name)...)
}

var (
	// setItem matches the parts of a --set argument between unescaped commas.
	setItem = regexp.MustCompile(`(?s)(?:\\.|[^,\\])+`)
	escape  = regexp.MustCompile(`(?s)\\(.)`)
)

// secretsInSet reads "a=b,c={d,e}". An item without a key continues the one before it, or is the
// tail of a password whose comma was not escaped.
func secretsInSet(argument string) secretValues {
	var values secretValues
	path := ""
	for _, item := range setItem.FindAllString(argument, -1) {
		key, value, hasKey := strings.Cut(item, "=")
		if hasKey {
			path = key
		} else {
			value = item
		}
		value = escape.ReplaceAllString(value, "$1")
		values = append(values, secretsUnder(path, []any{value, strings.Trim(value, "{}")})...)
	}
	return values
}

// filesInSet returns the paths in a --set-file argument.
func filesInSet(argument string) []string {
	var paths []string
	for _, item := range setItem.FindAllString(argument, -1) {
		paths = append(paths, strings.Trim(escape.ReplaceAllString(afterKey(item), "$1"), "{}"))
	}
	return paths
}

// checkSetFiles refuses pipes and URLs: a chart may be rendered twice, and davit has to know the values to mask them.
func checkSetFiles(arguments []string) error {
	for _, argument := range arguments {
		for _, path := range filesInSet(argument) {
			if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
				return errors.New("Expected each --set-file to be key=path, with the path of a regular file")
			}
		}
	}
	return nil
}

// credentialsIn returns the user information and the query of a URL.
func credentialsIn(address string) secretValues {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return nil
	}
	password, _ := parsed.User.Password()
	return secretValues{parsed.User.String(), parsed.User.Username(), password, parsed.RawQuery}
}
