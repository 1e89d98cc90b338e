package report

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// largestPlan is in bytes. A plan of ten thousand ordinary resources takes about a fifth of it.
const largestPlan = 128 << 20

var errPlanTooLarge = fmt.Errorf("the file is larger than %d MiB", largestPlan>>20)

// Expected is a plan that was written as JSON, and reviewed.
type Expected struct {
	path string
	plan document[[]changeJSON]
}

// ReadExpected reads a file of at most 128 MiB that holds a masked plan in the json format.
func ReadExpected(path string) (*Expected, error) {
	expected := &Expected{path: path}
	data, err := readPlanFile(path)
	if err == nil {
		err = expected.parse(data)
	}
	if err != nil {
		return nil, fmt.Errorf("Reading the expected plan '%s': %w", path, err)
	}
	return expected, nil
}

func readPlanFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > largestPlan {
		return nil, errPlanTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(file, largestPlan+1))
	if err != nil {
		return nil, err
	}
	if len(data) > largestPlan {
		return nil, errPlanTooLarge
	}
	// Windows PowerShell saves redirected output as UTF-16.
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

// parse never passes on the decoder's message, which may quote from a file that was given by mistake.
func (e *Expected) parse(data []byte) error {
	const advice = "Make it with --diff-run -o json"
	var head header
	err := json.Unmarshal(data, &head)
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return errors.New("the file is empty. " + advice)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the file is cut short")
	case malformed:
		return fmt.Errorf("line %d is not valid JSON. %s", 1+bytes.Count(data[:syntax.ByteOffset], []byte("\n")), advice)
	case err != nil || head.Format != documentKind || head.Version < 1:
		return errors.New("the file is not a plan. " + advice)
	case head.Version > documentVersion:
		return fmt.Errorf("the plan has version %d, and this davit reads up to version %d. Use the davit that made it", head.Version, documentVersion)
	}
	err = json.Unmarshal(data, &e.plan)
	switch {
	case err != nil || e.plan.Changes == nil:
		return errors.New("the plan is damaged. " + advice)
	case !e.plan.Masked:
		return errors.New("the plan may hold secrets. Make it again without --diff-mask=false")
	}
	return nil
}
