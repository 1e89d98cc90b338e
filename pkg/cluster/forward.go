package cluster

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// Forward sends a GET for another program, with this client's credentials. It returns the reply
// whatever its status, and leaves retries to that program.
func (c *Client) Forward(ctx context.Context, pathAndQuery, accept string) (*http.Response, error) {
	if err := c.rate.Wait(ctx); err != nil {
		return nil, err
	}
	message, err := http.NewRequestWithContext(ctx, http.MethodGet, c.base+pathAndQuery, http.NoBody)
	if err != nil {
		return nil, err
	}
	message.Header.Set("Accept", accept)
	start := time.Now()
	response, err := c.http.Do(message)
	if err == nil && c.options.OnRequest != nil {
		c.options.OnRequest(fmt.Sprintf("GET %s %d (%s, forwarded)", pathAndQuery, response.StatusCode, time.Since(start).Round(time.Microsecond)))
	}
	return response, err
}
