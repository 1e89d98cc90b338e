package manifest

import "context"

// Download returns what an http:// or https:// URL holds, within the limits of any input. Its
// errors show no credentials.
func Download(ctx context.Context, address string) ([]byte, error) {
	l := loader{remaining: MaxSize}
	if err := l.loadURL(ctx, address); err != nil {
		return nil, err
	}
	return l.texts[0].data, nil
}
