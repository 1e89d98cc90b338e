package harness

import (
	"fmt"
	"net/http"
	"strconv"
)

// Redirect answers with a redirect to the request's own address.
func Redirect(code int) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, r.URL.RequestURI(), code)
	}
}

// Unavailable answers as an API server that is starting does: 503, with a time to come back.
func Unavailable(retryAfterSeconds int) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After", strconv.Itoa(retryAfterSeconds))
		w.WriteHeader(http.StatusServiceUnavailable)
		fmt.Fprintln(w, "not ready yet")
	}
}

// SilentWatch accepts a watch and never sends an event, as a proxy that buffers replies does.
func SilentWatch(w http.ResponseWriter, r *http.Request, _ http.Handler) {
	w.Header().Set("Content-Type", "application/json")
	_ = http.NewResponseController(w).Flush() // the client may have gone
	<-r.Context().Done()
}
