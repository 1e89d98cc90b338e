package manifest

import "context"

// MaxSize is the limit on the bytes of one input.
const MaxSize = maxInputSize

// Rendered is what a program made of one template or folder.
type Rendered struct {
	From string
	Data []byte
}

// ParseRendered reads a renderer's output. Its lines are not those of the template, and messages say so.
func ParseRendered(ctx context.Context, parts []Rendered) (*Input, error) {
	texts := make([]*text, len(parts))
	for i, part := range parts {
		texts[i] = &text{source: "rendered '" + part.From + "'", name: part.From + " (rendered)", data: part.Data}
	}
	return parseAll(ctx, texts, nil)
}

// Join returns the inputs as one, in their order.
func Join(inputs ...*Input) *Input {
	joined := &Input{}
	for _, in := range inputs {
		joined.Files = append(joined.Files, in.Files...)
		joined.Warnings = append(joined.Warnings, in.Warnings...)
	}
	return joined
}
