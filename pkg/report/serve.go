package report

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"
)

// Serve offers the html page on a free port of 127.0.0.1 until the context ends, and then returns nil.
// It calls announce once the page can be loaded.
func (r *Report) Serve(ctx context.Context, announce func(url string)) error {
	var page bytes.Buffer
	if err := r.html(&page); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("Serving the plan: %w", err)
	}
	address := listener.Addr().String()
	server := &http.Server{Handler: pageHandler(address, page.Bytes()), ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	announce("http://" + address)
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("Serving the plan: %w", err)
	}
	return nil
}

func pageHandler(address string, page []byte) http.Handler {
	_, port, _ := net.SplitHostPort(address)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, request *http.Request) {
		// A web site can point its own name at 127.0.0.1, but the browser then sends that name.
		if request.Host != address && request.Host != "localhost:"+port {
			http.Error(w, "Open http://"+address, http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Content-Security-Policy", "frame-ancestors 'none'")
		_, _ = w.Write(page) // a browser that hangs up is no fault of the run
	})
	return mux
}
